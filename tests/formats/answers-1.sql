PRAGMA user_version = 1;
CREATE TABLE workers (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE);
CREATE TABLE tasks (id INTEGER PRIMARY KEY, operation TEXT NOT NULL, item TEXT NOT NULL,
  worker TEXT NOT NULL, price TEXT NOT NULL, expires REAL NOT NULL);
CREATE TABLE answers (id INTEGER PRIMARY KEY, task INTEGER UNIQUE REFERENCES tasks,
  operation TEXT NOT NULL, item TEXT NOT NULL, worker TEXT NOT NULL, value TEXT NOT NULL,
  confidence REAL NOT NULL, price TEXT NOT NULL, source TEXT NOT NULL, time TEXT NOT NULL,
  labels TEXT, raw TEXT);
INSERT INTO workers VALUES ('worker 1', 'not-a-real-token');
INSERT INTO tasks VALUES (1, 'annotate', '["i/a.png#0123456789abcdef"]', 'worker 1', '0.1', 1798200000.0);
INSERT INTO answers VALUES
  (1, 1, 'annotate', '["i/a.png#0123456789abcdef"]', 'worker 1',
   '[{"element":" Claw","attributes":["red"],"box":[0.0,0.25,0.5,0.5]}]', 1.0, '0.1', 'page',
   '2026-12-25T12:00:00+00:00', NULL, NULL),
  (2, NULL, 'relate', '["a", "b"]', 'label_studio 1', '"same"', 0.7, '0.02', 'label_studio',
   '2026-12-25T12:00:00+00:00', NULL, '{}'),
  (3, NULL, 'annotate', '["b.jpg"]', 'seca w1', '"cannot tell"', 1.0, '0', 'seca',
   '2026-12-25T12:00:00+00:00', '["tench", "gar"]', '{}');
