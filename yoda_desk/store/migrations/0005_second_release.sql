-- Items: the first and the newest text, merges, and what a person decided.
ALTER TABLE items ADD COLUMN first_title TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN latest TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN answered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN maybe TEXT NOT NULL DEFAULT '[]';
ALTER TABLE items ADD COLUMN merged_into INTEGER;
ALTER TABLE items ADD COLUMN decided_at REAL;
ALTER TABLE items ADD COLUMN because TEXT NOT NULL DEFAULT '';
CREATE INDEX items_by_merge ON items (merged_into) WHERE merged_into IS NOT NULL;
-- 0.1.0 kept no time of a decision. A done item that had not recovered was closed by a person.
UPDATE items SET decided_at = last_seen WHERE state = 'muted' OR (state = 'done' AND NOT recovered);

-- Failed runs whose input, a request or a gate's output, no later run has handled.
CREATE TABLE unhandled (
    run_id  INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE
);

-- What became of a run's changes.
CREATE TABLE fates (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind   TEXT NOT NULL,
    at     REAL NOT NULL,
    place  TEXT NOT NULL,
    files  TEXT NOT NULL,
    PRIMARY KEY (run_id, kind)
) WITHOUT ROWID;

INSERT INTO fates
SELECT id, 'pull_request', coalesce(finished_at, due_at), json_extract(evidence, '$.pull_request'), '[]'
FROM runs WHERE instr(evidence, '"pull_request":"') AND json_extract(evidence, '$.pull_request') IS NOT NULL;

-- The items that a branch waited on when it was discarded. Restore gives it back to them.
CREATE TABLE discards (
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    branch  TEXT NOT NULL,
    PRIMARY KEY (item_id, branch)
) WITHOUT ROWID;

-- The GitHub issue that a finding became. The row is written before the request, with no address.
CREATE TABLE issues (
    item_id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    url     TEXT NOT NULL
);

-- Git objects that a run made and that hold a secret, with the variable or file that it came from.
CREATE TABLE exposures (
    object TEXT PRIMARY KEY,
    source TEXT NOT NULL
) WITHOUT ROWID;

-- Where the range of new commits starts.
ALTER TABLE folders ADD COLUMN good_commits TEXT NOT NULL DEFAULT '';
UPDATE folders SET good_commits = coalesce(last_good_base, '');

-- The programs of a folder's last good runs, and the notes for its next run.
ALTER TABLE folders ADD COLUMN usual TEXT NOT NULL DEFAULT '[]';
ALTER TABLE folders ADD COLUMN notes TEXT NOT NULL DEFAULT '';
ALTER TABLE folders ADD COLUMN notes_at REAL;

-- Each version of a task, from the time that it was saved. Of earlier ones, only those that ran are known.
CREATE TABLE versions (
    task_id  TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    number   INTEGER NOT NULL,
    saved_at REAL NOT NULL,
    spec     TEXT NOT NULL,
    PRIMARY KEY (task_id, number)
);
INSERT INTO versions
SELECT task_id, row_number() OVER (PARTITION BY task_id ORDER BY saved_at, place), saved_at, spec FROM (
    SELECT *, lag(spec) OVER (PARTITION BY task_id ORDER BY saved_at, place) AS earlier FROM (
        SELECT runs.task_id, min(started_at) AS saved_at, 0 AS place,
            iif(json_extract(spec, '$.paused'), json_set(spec, '$.paused', json('false')), spec) AS spec
        FROM runs JOIN snapshots ON snapshot = digest WHERE started_at AND json_valid(spec) GROUP BY digest
        UNION ALL
        SELECT id, coalesce((SELECT max(started_at) + 1 FROM runs WHERE task_id = tasks.id), created_at), 1, spec
        FROM tasks
    )
) WHERE spec IS NOT earlier;

-- Which finished runs have which three letters in a row, for store/search.py. It holds neither the text nor positions.
-- The two spaces make every shorter piece of the text the start of three letters. Each statement that writes to the
-- index is dear, so a run enters it once, at its end. The tokenizer folds case: lower() differs among builds of SQLite.
CREATE VIEW run_texts AS
SELECT id, subject || ' ' || summary || '  ' AS text FROM runs WHERE state = 'finished';
CREATE VIRTUAL TABLE run_words USING fts5(
    text, content = run_texts, content_rowid = id,
    detail = none, columnsize = 0, tokenize = 'trigram'
);
CREATE VIRTUAL TABLE run_trigrams USING fts5vocab(run_words, instance);
INSERT INTO run_words (run_words) VALUES ('rebuild');
CREATE TRIGGER run_words_added AFTER INSERT ON runs WHEN new.state = 'finished' BEGIN
    INSERT INTO run_words (rowid, text) SELECT id, text FROM run_texts WHERE id = new.id;
END;
CREATE TRIGGER run_words_outdated BEFORE UPDATE OF state, subject, summary ON runs
WHEN old.state = 'finished' AND (old.state, old.subject, old.summary) != (new.state, new.subject, new.summary) BEGIN
    INSERT INTO run_words (run_words, rowid, text) SELECT 'delete', id, text FROM run_texts WHERE id = old.id;
END;
CREATE TRIGGER run_words_changed AFTER UPDATE OF state, subject, summary ON runs
WHEN new.state = 'finished' AND (old.state, old.subject, old.summary) != (new.state, new.subject, new.summary) BEGIN
    INSERT INTO run_words (rowid, text) SELECT id, text FROM run_texts WHERE id = new.id;
END;
CREATE TRIGGER run_words_removed BEFORE DELETE ON runs BEGIN
    INSERT INTO run_words (run_words, rowid, text) SELECT 'delete', id, text FROM run_texts WHERE id = old.id;
END;

-- While a workflow was not yet in use, the scheduler ran its task's due times. They are now the link's.
UPDATE cloud_tasks SET link = json_set(link, '$.accounted_until', COALESCE(
    (SELECT next_due_at - 0.001 FROM tasks WHERE id = task_id), json_extract(link, '$.accounted_until')
)) WHERE json_extract(link, '$.stage') = 'waiting';
