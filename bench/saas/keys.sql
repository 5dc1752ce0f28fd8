CREATE INDEX ON users (tenant_id);
CREATE UNIQUE INDEX ON users (tenant_id, email);
CREATE INDEX ON events (tenant_id, created_at);
CREATE INDEX ON events (user_id);
CREATE INDEX ON orders (tenant_id, created_at);
CREATE INDEX ON orders (user_id);
CREATE INDEX ON orders (tenant_id, status) WHERE deleted_at IS NULL;
