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
CREATE TABLE public.record (
    shelf text NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL,
    expires bigint NOT NULL,
    size bigint NOT NULL,
    head text NOT NULL,
    body text NOT NULL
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
INSERT INTO public.clawup_schema VALUES (2);
INSERT INTO public.delivery VALUES ('push-1', 1799101467);
INSERT INTO public.fleet VALUES ('f1', 'acme/fleet');
INSERT INTO public.record VALUES ('kept', 'one', 1799101467041589, 4952701467041589, 16, 'the head', 'the body');
INSERT INTO public.river_job VALUES (1, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "number": 3, "answers": {"at": "2027-01-04T12:07:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 5, "comment": 6, "several": true, "question": {"start": 8, "digest": "the digest"}, "installation": 4, "defaultBranch": "the defaultBranch"}, "refresh": true, "askedFor": "the askedFor", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'plan', '{"key": "plan the repo 3"}', 'refresh', '{}', '\x2a28bcf53d810fe1a7cad4dc3ce955fbb4b196a6018379ea77f7822ddc7f4d7f', B'11110101');
INSERT INTO public.river_job VALUES (2, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"base": "the base", "head": "the head", "repo": "the repo", "branch": "the branch", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'plan_merge_group', '{}', 'plan', '{}', '\x85ca9f9dfa1e5ef35649e3393d33ee25ce2c69216fc4fc7629d4fd7258375377', B'11110101');
INSERT INTO public.river_job VALUES (3, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "After": "the after", "Before": "the before", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'refresh_plans', '{}', 'refresh', '{}', '\x0e5548baa063bdfd69ac6336893960bbb9924a0edde0995d153a15bb8f589dad', B'11110101');
INSERT INTO public.river_job VALUES (4, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"by": "the by", "run": 3, "repo": "the repo", "check": "the check", "commit": "the commit", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'rerun', '{}', 'plan', '{}', '\x1dfe75569cfe9dd042784bd2881ef31e0082b00c2f74f1474e7dca9013a3128c', B'11110101');
INSERT INTO public.river_job VALUES (5, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"note": "the note", "repo": "the repo", "answers": {"at": "2027-01-04T12:07:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 5, "comment": 6, "several": true, "question": {"start": 8, "digest": "the digest"}, "installation": 4, "defaultBranch": "the defaultBranch"}, "rerunOf": 3, "confirms": "the confirms", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'apply', '{"key": "fleet the repo "}', 'fleet', '{}', '\x4b44a8fdda001b5796f23a9916d2bc8e134c1ad93147c5a8ccaa8ddda89904d8', B'11110101');
INSERT INTO public.river_job VALUES (6, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"at": "2027-01-04T12:05:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 3, "comment": 4, "several": true, "question": {"start": 6, "digest": "the digest"}, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'command', '{"key": "comment the repo 4"}', 'command', '{}', '\x0d83b4ed962c8bd45159d1909ed87cbbd9de167e6f6fc073330e1a6ed747cb94', B'11110101');
INSERT INTO public.river_job VALUES (7, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"at": "2027-01-04T12:05:00Z", "by": "the by", "repo": "the repo", "agent": "the agent", "fleet": "the fleet", "words": "the words", "commit": "the commit", "number": 3, "comment": 4, "rerunOf": 7, "several": true, "question": {"start": 6, "digest": "the digest"}, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'preview', '{"key": "preview the repo 7"}', 'preview', '{}', '\xc103f68a8b4d3c286c0d6830ed4be7cf8486a1d69d79f84a2a1e6da1f554c825', B'11110101');
INSERT INTO public.river_job VALUES (8, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "agent": "the agent", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "question": {"start": 9, "digest": "the digest"}, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 10}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'assign', '{"key": "review the repo 3"}', 'review', '{}', '\xf97861f692c900fc43aee1366dbf9907fab88da6fa6bc41061f3c9f25521cb16', B'11110101');
INSERT INTO public.river_job VALUES (9, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "question": {"start": 9, "digest": "the digest"}, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 10}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'triage', '{"key": "review the repo 3"}', 'review', '{}', '\xa77905442a8367d9c518c75e671335ba52c87687f25c3e25d842e074f452bc0d', B'11110101');
INSERT INTO public.river_job VALUES (10, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "question": {"start": 9, "digest": "the digest"}, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 10}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'stop', '{"key": "review the repo 3"}', 'review', '{}', '\x051157f6f465ec7949619d5574017c1335b8bf8cc15653ef4fa551c7d81f66f8', B'11110101');
INSERT INTO public.river_job VALUES (11, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"by": "the by", "run": 3, "repo": "the repo", "check": "the check", "fleet": "the fleet", "commit": "the commit", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'retest', '{}', 'review', '{}', '\xd4b2f0535a63999d66d3a49903a3f6c05b64ffdc2864ded07def6022d6cbd2a4', B'11110101');
INSERT INTO public.river_job VALUES (12, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "agent": "the agent", "check": 4, "fleet": "the fleet", "commit": "the commit", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'test', '{"key": "test the repo 3"}', 'run', '{}', '\x3a39fcb3577c2f700c65af107e94804db4f2b952c7e169c7f436bba7fe96c744', B'11110101');
INSERT INTO public.river_job VALUES (13, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "asked": {"at": "2027-01-04T12:04:00Z", "commit": "the commit", "answers": {"at": "2027-01-04T12:08:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 6, "comment": 7, "several": true, "question": {"start": 9, "digest": "the digest"}, "installation": 5, "defaultBranch": "the defaultBranch"}, "rerunOf": 10}, "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'resolve', '{"key": "resolve the repo 3"}', 'run', '{}', '\xccd67326e903c623085e9c46ec9a4e82b499bdf11eaf93d54ad4e518039e8e95', B'11110101');
INSERT INTO public.river_job VALUES (14, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "ticket": "the ticket", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'route', '{"key": "route the repo "}', 'route', '{}', '\x6d39ec1a6a9f1e2ea251be6b1a7e3189dce97d76258e87ee6a4635f3bfadaf88', B'11110101');
INSERT INTO public.river_job VALUES (15, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"item": "the item", "repo": "the repo", "agent": "the agent", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'work', '{"key": "work the repo the agent the item"}', 'run', '{}', '\xcb65b1996f48e4acd8fbe596f630cb24f44380bbe03d9cc8b47c0597061ca11f', B'11110101');
INSERT INTO public.river_job VALUES (16, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "agent": "the agent", "answers": {"at": "2027-01-04T12:06:00Z", "by": "the by", "repo": "the repo", "fleet": "the fleet", "words": "the words", "number": 4, "comment": 5, "several": true, "question": {"start": 7, "digest": "the digest"}, "installation": 3, "defaultBranch": "the defaultBranch"}, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'resume', '{"key": "resume the repo "}', 'review', '{}', '\xef5bfcc7862afe67dcc397da0e98d6f605357648cae678ba67fa00d00c4a5095', B'11110101');
INSERT INTO public.river_job VALUES (17, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "fleet": "the fleet", "number": 3, "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'conclude', '{"key": "conclude the repo 3"}', 'review', '{}', '\x0d170316083b2ad78b7f0d8e0ca5acafd2a0dc1e1d7660bd50690f7435aaf1b5', B'11110101');
INSERT INTO public.river_job VALUES (18, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "the repo", "pushed": "the pushed", "installation": 2, "defaultBranch": "the defaultBranch"}', NULL, NULL, 'read_tip', '{"key": "tip the repo"}', 'tip', '{}', '\x99178115efc852f252487829ad0a0d4f00397d1f7cc12cd240aaba9d74670d5d', B'11110101');
INSERT INTO public.river_job VALUES (19, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'sweep', '{"key": "fleet acme/fleet "}', 'fleet', '{}', '\xae8f063f3781d731026538737510f8369f27fc011387e32f8edf3d94184b33fc', B'11110101');
INSERT INTO public.river_job VALUES (20, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'backup', '{"key": "fleet acme/fleet "}', 'fleet', '{}', '\x03c009d9e8c309fe7f2195d104fd85209b80d506a526e6cbbecd711851e11505', B'11110101');
INSERT INTO public.river_job VALUES (21, 'available', 0, 12, NULL, '2027-01-04 22:24:27.03604+00', NULL, '2027-01-04 22:24:27.03604+00', 1, '{"repo": "acme/fleet"}', NULL, NULL, 'alert', '{"key": "alert acme/fleet "}', 'alert', '{}', '\x1a63a9f50320372b89928dfbc51aef593f90f3fc162c6cf69631c73311b5675b', B'11110101');
INSERT INTO public.river_migration VALUES ('main', 1, '2027-01-04 22:24:27.006382+00');
INSERT INTO public.river_migration VALUES ('main', 2, '2027-01-04 22:24:27.01008+00');
INSERT INTO public.river_migration VALUES ('main', 3, '2027-01-04 22:24:27.014718+00');
INSERT INTO public.river_migration VALUES ('main', 4, '2027-01-04 22:24:27.015689+00');
INSERT INTO public.river_migration VALUES ('main', 5, '2027-01-04 22:24:27.017843+00');
INSERT INTO public.river_migration VALUES ('main', 6, '2027-01-04 22:24:27.022173+00');
INSERT INTO public.river_migration VALUES ('main', 7, '2027-01-04 22:24:27.023573+00');
INSERT INTO public.river_migration VALUES ('main', 8, '2027-01-04 22:24:27.026375+00');
INSERT INTO public.watch VALUES ('tip acme/fleet', '{"repo":"the repo","installation":2,"defaultBranch":"the defaultBranch","settings":{"DefaultBranch":"the defaultBranch","Private":true,"Internal":true,"InOrg":true},"commit":"the commit","work":["the work"],"board":{"system":"the system","repo":"the repo","branch":"the branch","poll":3},"broken":true}');
INSERT INTO public.watch VALUES ('deliveries', '{"began":"2027-01-04T12:02:00Z","through":"2027-01-04T12:03:00Z"}');
INSERT INTO public.watch VALUES ('worked acme/shop', '2027-01-04T12:00:00Z');
SELECT pg_catalog.setval('public.river_job_id_seq', 21, true);
SELECT pg_catalog.setval('public.river_notification_id_seq', 1, false);
ALTER TABLE ONLY public.clawup_schema
    ADD CONSTRAINT clawup_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.clock
    ADD CONSTRAINT clock_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.delivery
    ADD CONSTRAINT delivery_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.fleet
    ADD CONSTRAINT fleet_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.record
    ADD CONSTRAINT record_pkey PRIMARY KEY (shelf, id);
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
CREATE INDEX record_age ON public.record USING btree (expires);
CREATE INDEX river_job_args_index ON public.river_job USING gin (args);
CREATE INDEX river_job_kind ON public.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON public.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON public.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON public.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON public.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND public.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON public.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON public.river_notification USING btree (topic, id);
