CREATE TABLE clawup_schema (version INTEGER PRIMARY KEY);
	 CREATE TABLE delivery (id TEXT PRIMARY KEY, received_at BIGINT NOT NULL);
	 CREATE INDEX delivery_age ON delivery (received_at);
	 CREATE TABLE fleet (id TEXT PRIMARY KEY, repo TEXT NOT NULL);
	 CREATE TABLE watch (repo TEXT PRIMARY KEY, state TEXT NOT NULL);
	 CREATE TABLE clock (name TEXT PRIMARY KEY, period BIGINT NOT NULL);
	 CREATE TABLE turn (job BIGINT PRIMARY KEY, key TEXT UNIQUE, replica BIGINT NOT NULL, overtaken BOOLEAN NOT NULL DEFAULT FALSE);
	 CREATE INDEX job_key ON river_job ((metadata ->> 'key'), state);

CREATE TABLE record (shelf TEXT, id TEXT, at BIGINT NOT NULL, expires BIGINT NOT NULL, size BIGINT NOT NULL,
		head TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (shelf, id));
	 CREATE INDEX record_age ON record (expires);
