"""A report in Firefox, driven through WebDriver BiDi. Playwright drives only its own build."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
needs_firefox = pytest.mark.skipif(not FIREFOX, reason="install Firefox")


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ids = count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, report, address=""):
        for url in ("about:blank", f"{Path(report).absolute().as_uri()}#{address}"):
            self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def run(self, script):
        """The script is an expression, whose value or promise must give a number or a text."""
        evaluation = self._call(
            "script.evaluate",
            expression=script,
            target={"context": self._context},
            awaitPromise=True,
        )
        assert evaluation["type"] == "success", evaluation
        result = evaluation["result"]
        is_element = "sharedId" in result
        return result if is_element else result.get("value")

    def choose_file(self, path):
        field = self.run("document.querySelector('input[type=file]').id = 'file', file")
        self._call("input.setFiles", context=self._context, element=field, files=[str(path)])

    def pdf(self):
        a4 = {"width": 21, "height": 29.7}
        printed = self._call("browsingContext.print", context=self._context, page=a4)
        return base64.b64decode(printed["data"])


def _wait_for_address(browser):
    """Firefox prints the address that it listens on."""
    for line in browser.stderr:
        if match := re.search(r"ws://127\S+", line):
            return match[0]
    raise RuntimeError("Firefox ended before it listened")


@contextmanager
def firefox():
    with tempfile.TemporaryDirectory() as profile:
        command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
            try:
                address = _wait_for_address(browser)
                with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                    yield Tab(socket)
            finally:
                browser.terminate()
