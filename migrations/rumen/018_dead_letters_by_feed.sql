-- Two feeds can name one id: the recall log's notices carry memories' ids.
ALTER TABLE rumen.dead_letters DROP CONSTRAINT dead_letters_pkey;
CREATE UNIQUE INDEX dead_letters_id_feed ON rumen.dead_letters (id, coalesce(feed, ''));
-- With no primary key, an owner's publication of all tables would refuse deletes here.
ALTER TABLE rumen.dead_letters REPLICA IDENTITY FULL;
