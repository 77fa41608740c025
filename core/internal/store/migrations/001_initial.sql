-- Paths and git's names are BLOBs, since they need not be UTF-8. A list is its
-- items, each followed by a NUL. Times are Unix milliseconds.

CREATE TABLE worktrees (
    id           TEXT PRIMARY KEY,
    state        TEXT NOT NULL,
    claim        BLOB NOT NULL,
    holder       TEXT NOT NULL,
    strategy     TEXT NOT NULL,
    dir          BLOB NOT NULL,
    branch       BLOB NOT NULL,
    owns_branch  INTEGER NOT NULL,
    target       BLOB NOT NULL,
    start        TEXT NOT NULL,
    protected    BLOB NOT NULL,
    nested_repos BLOB NOT NULL
);
CREATE UNIQUE INDEX one_holder ON worktrees (claim) WHERE state <> 'preserved';
CREATE INDEX worktrees_by_claim ON worktrees (claim);

CREATE TABLE repositories (
    worktree_id TEXT NOT NULL REFERENCES worktrees ON DELETE CASCADE,
    position    INTEGER NOT NULL,
    path        BLOB NOT NULL,
    common_dir  BLOB NOT NULL,
    git_dir     BLOB NOT NULL,
    branch      BLOB NOT NULL,
    base        TEXT NOT NULL,
    tip         TEXT NOT NULL,
    PRIMARY KEY (worktree_id, position)
);

CREATE TABLE sandboxes (
    id          TEXT PRIMARY KEY,
    worktree_id TEXT NOT NULL,
    provider    TEXT NOT NULL,
    options     BLOB NOT NULL,
    handle      BLOB
);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    worktree_id TEXT NOT NULL,
    status      TEXT NOT NULL,
    started_at  INTEGER NOT NULL,
    ended_at    INTEGER,
    result      BLOB
);
CREATE INDEX unfinished_runs ON runs (worktree_id) WHERE ended_at IS NULL;

CREATE TABLE trust (
    project BLOB NOT NULL,
    power   BLOB NOT NULL,
    PRIMARY KEY (project, power)
);
