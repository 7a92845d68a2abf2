-- Times are nanoseconds since 1970, as in the records, which timestamptz would round.
-- A "record" is the JSON that a backup holds; the columns beside it repeat what queries need.
-- A "folder" is a subject as the mount names it, which is short enough to index.

-- The one clock of the fleet.
CREATE FUNCTION spillway.clock() RETURNS bigint LANGUAGE plpgsql STABLE
AS 'BEGIN RETURN (extract(epoch FROM statement_timestamp()) * 1000000)::bigint * 1000; END';

-- One row. serial numbers the feed of changes that hosts must hear of: settings, revocations and erasures.
-- Taking a number locks the row until the commit, so the numbers appear in order. They have gaps.
CREATE TABLE spillway.fleet (
    version int NOT NULL,
    id uuid NOT NULL,
    bucket text NOT NULL,
    serial bigint NOT NULL
);
INSERT INTO spillway.fleet VALUES (0, gen_random_uuid(), '', 0);

-- A write to a project's artifacts locks its row here, and one to its runs and logs locks its row in log_usage.
-- Locks are taken in the order log_usage, the advisory lock on uploads, projects, fleet.
CREATE TABLE spillway.projects (
    name text COLLATE "C" PRIMARY KEY,
    settings json NOT NULL,
    serial bigint NOT NULL,
    artifacts bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

CREATE TABLE spillway.log_usage (
    project text COLLATE "C" PRIMARY KEY,
    logs bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

CREATE TABLE spillway.credentials (
    id uuid PRIMARY KEY,
    digest text COLLATE "C" NOT NULL UNIQUE,
    project text COLLATE "C" NOT NULL,
    revoked boolean NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON spillway.credentials (project);

CREATE TABLE spillway.audit (
    project text COLLATE "C",
    id uuid,
    operation text NOT NULL,
    principal uuid NOT NULL,
    magnitude bigint NOT NULL,
    occurred bigint NOT NULL,
    PRIMARY KEY (project, id)
);

CREATE TABLE spillway.artifacts (
    project text COLLATE "C",
    id uuid,
    folder text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    file text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    source uuid NOT NULL,
    expires bigint NOT NULL,
    record json NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX ON spillway.artifacts (project, folder, kind, file);
CREATE INDEX ON spillway.artifacts (project, name, folder);
CREATE INDEX ON spillway.artifacts (project, expires);

-- The ids of removed artifacts, and of logs that someone deleted. source is the artifact's, unless the id came with a backup.
CREATE TABLE spillway.spent (
    project text COLLATE "C",
    id uuid,
    is_log boolean,
    source uuid,
    PRIMARY KEY (project, id, is_log)
);

CREATE TABLE spillway.runs (
    project text COLLATE "C",
    id text COLLATE "C",
    ord bigint NOT NULL,
    folder text COLLATE "C" NOT NULL,
    source uuid NOT NULL,
    host_name text COLLATE "C" NOT NULL,
    session text COLLATE "C" NOT NULL,
    cwd text COLLATE "C" NOT NULL,
    listed boolean NOT NULL,
    failed boolean NOT NULL,
    ended bigint NOT NULL,
    shipped bigint NOT NULL,
    record json NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX ON spillway.runs (project, ord, id);
CREATE INDEX ON spillway.runs (project, folder, ord, id);
CREATE INDEX ON spillway.runs (project, host_name, ord, id);
CREATE INDEX ON spillway.runs (project, session, ord, id) WHERE session <> '';
CREATE INDEX ON spillway.runs (project, ord, id) WHERE failed;
CREATE INDEX ON spillway.runs (project, ended);
CREATE INDEX ON spillway.runs (source);

-- hosts have the log's file: its own, and any that got it with a backup. object, parts and key are null if the bucket has no copy.
-- The columns that lists filter by repeat its run's: the planner misjudges a join of the two, and then reads both tables whole.
CREATE TABLE spillway.logs (
    project text COLLATE "C",
    name text COLLATE "C",
    run text COLLATE "C" NOT NULL,
    ord bigint NOT NULL,
    folder text COLLATE "C" NOT NULL,
    source uuid NOT NULL,
    host_name text COLLATE "C" NOT NULL,
    session text COLLATE "C" NOT NULL,
    cwd text COLLATE "C" NOT NULL,
    failed boolean NOT NULL,
    hosts uuid[] NOT NULL,
    bytes bigint NOT NULL,
    ended bigint NOT NULL,
    shipped bigint NOT NULL,
    object uuid,
    parts int,
    key bytea,
    damaged boolean NOT NULL DEFAULT false,
    record json NOT NULL,
    PRIMARY KEY (project, name)
);
CREATE INDEX ON spillway.logs (project, ord, run, name);
CREATE INDEX ON spillway.logs (project, folder, ord, run, name);
CREATE INDEX ON spillway.logs (project, host_name, ord, run, name);
CREATE INDEX ON spillway.logs (project, session, ord, run, name) WHERE session <> '';
CREATE INDEX ON spillway.logs (project, ord, run, name) WHERE failed;
CREATE INDEX ON spillway.logs (project, ended);
CREATE INDEX ON spillway.logs (project) WHERE damaged;
CREATE INDEX ON spillway.logs (source);

-- Every object that no log has: one that uploader is still writing, or one to be deleted once it is due.
-- The row stays until keep_until, because an upload that was given up may yet arrive.
-- erased is set while an erasure's receipt counts it. That erasure also empties folder, which would name its subject.
CREATE TABLE spillway.garbage (
    object uuid PRIMARY KEY,
    parts int NOT NULL,
    project text COLLATE "C" NOT NULL,
    folder text COLLATE "C" NOT NULL,
    source uuid NOT NULL,
    uploader uuid,
    due bigint NOT NULL,
    keep_until bigint NOT NULL,
    erased boolean NOT NULL
);
CREATE INDEX ON spillway.garbage (due);

-- position is the serial up to which the host has applied every erasure.
-- deliveries is the number up to which the database has all of the host's deliveries of runs.
CREATE TABLE spillway.hosts (
    id uuid PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    version text NOT NULL,
    seen bigint NOT NULL,
    stopped boolean NOT NULL,
    position bigint NOT NULL,
    unshipped_runs bigint NOT NULL,
    unshipped_logs bigint NOT NULL,
    unshipped_bytes bigint NOT NULL,
    deliveries bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);

-- One row: when a host last took the turn to sweep.
CREATE TABLE spillway.sweeps (taken bigint NOT NULL);
INSERT INTO spillway.sweeps VALUES (0);

-- Logs that the fleet no longer has, and whose host has yet to remove its file.
CREATE TABLE spillway.removals (
    host uuid,
    project text COLLATE "C",
    name text COLLATE "C",
    PRIMARY KEY (host, project, name)
);

-- serial is null for an erasure that came with a backup, which no host applies.
CREATE TABLE spillway.erasures (
    id uuid PRIMARY KEY,
    serial bigint UNIQUE,
    project text COLLATE "C" NOT NULL,
    at bigint NOT NULL,
    tombstone json NOT NULL
);
CREATE INDEX ON spillway.erasures (project, at);

-- What an erasure took from a host that the fleet did not have, and what it could not take.
CREATE TABLE spillway.erasure_reports (
    erasure uuid,
    host uuid,
    at bigint NOT NULL,
    report json NOT NULL,
    PRIMARY KEY (erasure, host)
);
