-- A withdrawal from a space that has been forgotten. It is deleted once it is published, since it names the space.
ALTER TABLE rumen.events ADD forgotten boolean NOT NULL DEFAULT false;
