PRAGMA user_version = 1;
CREATE TABLE workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE);
CREATE TABLE labels (id INTEGER PRIMARY KEY, sample INTEGER NOT NULL, task TEXT NOT NULL,
  label TEXT NOT NULL, worker TEXT NOT NULL, origin TEXT NOT NULL, time TEXT NOT NULL,
  edited TEXT NOT NULL);
CREATE TABLE draws (id INTEGER PRIMARY KEY, task TEXT NOT NULL, samples BLOB NOT NULL,
  masses BLOB NOT NULL);
CREATE TABLE holds (sample INTEGER NOT NULL, task TEXT NOT NULL, worker TEXT NOT NULL,
  expires REAL NOT NULL, PRIMARY KEY (sample, task));
INSERT INTO workers VALUES ('worker 1', 'not-a-real-token');
-- The samples are the texts 'fine, thanks', '=1+1' and 'größer'.
INSERT INTO labels VALUES
  (1, 6127373133721948069, '', 'Bad', 'sheet', 'new.csv', '2026-12-26T12:00:00+00:00', ''),
  (2, 6127373133721948069, '', 'good', 'worker 1', 'page', '2026-12-26T12:01:00+00:00', ''),
  (3, -9024494334862301411, '', '', 'label_studio 1', 'export.json', '2026-12-26T12:02:00+00:00',
   '2026-12-26T11:00:00.000000Z'),
  (4, -8352530072270333417, 'Mass', 'not Mass', 'sheet', 'new.csv', '2026-12-26T12:03:00+00:00', '');
INSERT INTO draws VALUES (1, '', X'1de7015d378ec282a5cfc4a166cd0855171a8f2227da158c', X'0000003f0000803e0000803e');
INSERT INTO holds VALUES (-8352530072270333417, '', 'label_studio', 99999999999.0);
