-- An episode grows when it is sent again with more messages.

-- When each later send arrived, by the position of its first new message.
ALTER TABLE rumen.episodes ADD arrivals jsonb NOT NULL DEFAULT '{}';
-- How much was indexed when it last grew. The rest decides whether it is live or bulk work.
ALTER TABLE rumen.episodes ADD indexed_size integer NOT NULL DEFAULT 0;
ALTER TABLE rumen.episodes ADD indexed_characters integer NOT NULL DEFAULT 0;
