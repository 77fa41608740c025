-- What a list of runs shows has columns, so that making one parses no JSON.

ALTER TABLE runs ADD COLUMN kind               TEXT NOT NULL DEFAULT 'run';
ALTER TABLE runs ADD COLUMN agent              TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN sandbox            TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN strategy           TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN source             BLOB NOT NULL DEFAULT x'';
ALTER TABLE runs ADD COLUMN target             BLOB NOT NULL DEFAULT x'';
ALTER TABLE runs ADD COLUMN phase              TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN iteration          INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN input_tokens       INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN output_tokens      INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cache_read_tokens  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cost               REAL;
ALTER TABLE runs ADD COLUMN commits            INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN merge_status       TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN fate               TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN progress           BLOB;

UPDATE runs SET
    source       = CAST(coalesce(CAST(result AS TEXT) ->> 'branch', '') AS BLOB),
    merge_status = coalesce(CAST(result AS TEXT) ->> 'merge', ''),
    commits      = coalesce(json_array_length(CAST(result AS TEXT), '$.commits'), 0),
    (iteration, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost) = (
        SELECT count(*),
            coalesce(sum(value ->> '$.usage.inputTokens'), 0), coalesce(sum(value ->> '$.usage.outputTokens'), 0),
            coalesce(sum(value ->> '$.usage.cacheReadTokens'), 0), coalesce(sum(value ->> '$.usage.cacheWriteTokens'), 0),
            sum(value ->> '$.usage.costUsd')
        FROM json_each(CAST(result AS TEXT), '$.iterations'))
WHERE json_valid(CAST(result AS TEXT));

CREATE INDEX runs_by_worktree ON runs (worktree_id);
CREATE INDEX open_runs ON runs (status) WHERE status IN ('running', 'interrupted') AND fate = '';

-- Apart, since a prompt can be large and a run's row changes often.
CREATE TABLE run_options (
    run_id  TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    options BLOB NOT NULL
);

-- Sandboxes whose making was cut off: an engine may finish that after their removal.
CREATE TABLE unsure_sandboxes (
    id       TEXT PRIMARY KEY,
    provider TEXT NOT NULL,
    options  BLOB NOT NULL,
    since    INTEGER NOT NULL
);
