SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION public.river_job_state_in_bitmask(bitmask bit, state public.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.clawup_schema (
    version integer NOT NULL
);
CREATE TABLE public.clock (
    name text NOT NULL,
    period bigint NOT NULL
);
CREATE TABLE public.delivery (
    id text NOT NULL,
    received_at bigint NOT NULL
);
CREATE TABLE public.fleet (
    id text NOT NULL,
    repo text NOT NULL
);
CREATE TABLE public.river_job (
    id bigint NOT NULL,
    state public.river_job_state DEFAULT 'available'::public.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::public.river_job_state, 'completed'::public.river_job_state, 'discarded'::public.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE public.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_job_id_seq OWNED BY public.river_job.id;
CREATE UNLOGGED TABLE public.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE public.river_migration (
    line text NOT NULL,
    version bigint CONSTRAINT river_migration_version_not_null1 NOT NULL,
    created_at timestamp with time zone DEFAULT now() CONSTRAINT river_migration_created_at_not_null1 NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE public.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE public.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.river_notification_id_seq OWNED BY public.river_notification.id;
CREATE TABLE public.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.turn (
    job bigint NOT NULL,
    key text,
    replica bigint NOT NULL,
    overtaken boolean DEFAULT false NOT NULL
);
CREATE TABLE public.watch (
    repo text NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY public.river_job ALTER COLUMN id SET DEFAULT nextval('public.river_job_id_seq'::regclass);
ALTER TABLE ONLY public.river_notification ALTER COLUMN id SET DEFAULT nextval('public.river_notification_id_seq'::regclass);
INSERT INTO public.clawup_schema VALUES (1);
INSERT INTO public.delivery VALUES ('push-1', 1799101475);
INSERT INTO public.fleet VALUES ('f1', 'acme/fleet');
INSERT INTO public.river_job VALUES (1, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "number": 3, "answers": {"at": "2027-01-04T12:07:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 5, "comment": 6, "several": true, "installation": 4, "defaultBranch": "the defaultBranch"}, "refresh": true, "askedFor": "the askedFor", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'plan', '{"key": "plan the repo 3"}', 'refresh', '{}', '\x91f09069f87ca2b7236c2fc23b0f92deeacc1d984f2f06436593458806b757d2', B'11110101');
INSERT INTO public.river_job VALUES (2, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"base": "the base", "head": "the head", "repo": "the repo", "branch": "the branch", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'plan_merge_group', '{}', 'plan', '{}', '\x85ca9f9dfa1e5ef35649e3393d33ee25ce2c69216fc4fc7629d4fd7258375377', B'11110101');
INSERT INTO public.river_job VALUES (3, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'refresh_plans', '{}', 'refresh', '{}', '\x376cebc7fe2a4322cb8cece194ce38dcd90e391e4c27632a919acd5b3d7132cf', B'11110101');
INSERT INTO public.river_job VALUES (4, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"by": "the by", "run": 3, "repo": "the repo", "check": "the check", "commit": "the commit", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'rerun', '{}', 'plan', '{}', '\x1dfe75569cfe9dd042784bd2881ef31e0082b00c2f74f1474e7dca9013a3128c', B'11110101');
INSERT INTO public.river_job VALUES (5, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"note": "the note", "repo": "the repo", "answers": {"at": "2027-01-04T12:07:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 5, "comment": 6, "several": true, "installation": 4, "defaultBranch": "the defaultBranch"}, "rerunOf": 3, "confirms": "the confirms", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'apply', '{"key": "fleet the repo "}', 'fleet', '{}', '\x407be634debdb8aabb362d5a2ddc65e4c953b102ebfbbfc6cd6114a1e75b276e', B'11110101');
INSERT INTO public.river_job VALUES (6, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"at": "2027-01-04T12:05:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 3, "comment": 4, "several": true, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'command', '{"key": "comment the repo 4"}', 'command', '{}', '\x95da2199907241284b93b874a9e0f1194d0b72e09d68fd40a03a1780bacec141', B'11110101');
INSERT INTO public.river_job VALUES (7, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "agent": "the agent", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 9}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'assign', '{"key": "review the repo 3"}', 'review', '{}', '\x8bc2e6503b3e69c6ae4f4482a3812950de7acc6f4b72cb6a92a6f058e97cc32c', B'11110101');
INSERT INTO public.river_job VALUES (8, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 9}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'triage', '{"key": "review the repo 3"}', 'review', '{}', '\xc55e342bf14a3ebed6ba2625d2e2d387e669a551388e87aa209d74100a7d410d', B'11110101');
INSERT INTO public.river_job VALUES (9, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 9}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'stop', '{"key": "review the repo 3"}', 'review', '{}', '\xa73827c54d6375241e5fcd7d0cd148c0f1371a25c0959cead726ac325337d1f4', B'11110101');
INSERT INTO public.river_job VALUES (10, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"by": "the by", "run": 3, "repo": "the repo", "check": "the check", "fleet": "the fleet", "commit": "the commit", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'retest', '{}', 'review', '{}', '\xd4b2f0535a63999d66d3a49903a3f6c05b64ffdc2864ded07def6022d6cbd2a4', B'11110101');
INSERT INTO public.river_job VALUES (11, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "agent": "the agent", "check": 4, "fleet": "the fleet", "commit": "the commit", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'test', '{"key": "test the repo 3"}', 'run', '{}', '\x3a39fcb3577c2f700c65af107e94804db4f2b952c7e169c7f436bba7fe96c744', B'11110101');
INSERT INTO public.river_job VALUES (12, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 9}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'resolve', '{"key": "resolve the repo 3"}', 'run', '{}', '\x17d24db2aa9ab747a5fdf1934eca9c21b96d2af9035fa9910bc59f8caea14edb', B'11110101');
INSERT INTO public.river_job VALUES (13, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "the repo", "pushed": "the pushed", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'read_tip', '{"key": "tip the repo"}', 'tip', '{}', '\x99178115efc852f252487829ad0a0d4f00397d1f7cc12cd240aaba9d74670d5d', B'11110101');
INSERT INTO public.river_job VALUES (14, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'sweep', '{"key": "fleet acme/fleet "}', 'fleet', '{}', '\xae8f063f3781d731026538737510f8369f27fc011387e32f8edf3d94184b33fc', B'11110101');
INSERT INTO public.river_job VALUES (15, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'backup', '{"key": "fleet acme/fleet "}', 'fleet', '{}', '\x03c009d9e8c309fe7f2195d104fd85209b80d506a526e6cbbecd711851e11505', B'11110101');
INSERT INTO public.river_job VALUES (16, 'available', 0, 12, NULL, '2027-01-04 22:24:35.441538+00', NULL, '2027-01-04 22:24:35.441538+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'alert', '{"key": "alert acme/fleet "}', 'alert', '{}', '\x1a63a9f50320372b89928dfbc51aef593f90f3fc162c6cf69631c73311b5675b', B'11110101');
INSERT INTO public.river_migration VALUES ('main', 1, '2027-01-04 22:24:35.391471+00');
INSERT INTO public.river_migration VALUES ('main', 2, '2027-01-04 22:24:35.397203+00');
INSERT INTO public.river_migration VALUES ('main', 3, '2027-01-04 22:24:35.407664+00');
INSERT INTO public.river_migration VALUES ('main', 4, '2027-01-04 22:24:35.411505+00');
INSERT INTO public.river_migration VALUES ('main', 5, '2027-01-04 22:24:35.415557+00');
INSERT INTO public.river_migration VALUES ('main', 6, '2027-01-04 22:24:35.423016+00');
INSERT INTO public.river_migration VALUES ('main', 7, '2027-01-04 22:24:35.426663+00');
INSERT INTO public.river_migration VALUES ('main', 8, '2027-01-04 22:24:35.430644+00');
INSERT INTO public.watch VALUES ('tip acme/fleet', '{"repo":"the repo","installation":2,"defaultBranch":"the defaultBranch","settings":{"DefaultBranch":"the defaultBranch","Private":true,"Internal":true,"InOrg":true},"commit":"the commit","work":["the work"]}');
INSERT INTO public.watch VALUES ('deliveries', '{"began":"2027-01-04T12:02:00Z","through":"2027-01-04T12:03:00Z"}');
INSERT INTO public.watch VALUES ('worked acme/shop', '2027-01-04T12:00:00Z');
SELECT pg_catalog.setval('public.river_job_id_seq', 16, true);
SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);
ALTER TABLE ONLY public.clawup_schema
    ADD CONSTRAINT clawup_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.clock
    ADD CONSTRAINT clock_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.delivery
    ADD CONSTRAINT delivery_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.fleet
    ADD CONSTRAINT fleet_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY public.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.turn
    ADD CONSTRAINT turn_key_key UNIQUE (key);
ALTER TABLE ONLY public.turn
    ADD CONSTRAINT turn_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.watch
    ADD CONSTRAINT watch_pkey PRIMARY KEY (repo);
CREATE INDEX delivery_age ON public.delivery USING btree (received_at);
CREATE INDEX job_key ON public.river_job USING btree (((metadata ->> 'key'::text)), state);
CREATE INDEX river_job_args_index ON public.river_job USING gin (args);
CREATE INDEX river_job_kind ON public.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);
