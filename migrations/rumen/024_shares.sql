-- A call takes the tasks of one space, and is booked to it.
ALTER TABLE rumen.tasks ADD space text NOT NULL DEFAULT 'default';
ALTER TABLE rumen.tasks ALTER space DROP DEFAULT;

ALTER TABLE rumen.spend ADD space text NOT NULL DEFAULT 'default', DROP CONSTRAINT spend_pkey,
    ADD PRIMARY KEY (day, space, pass);
ALTER TABLE rumen.spend ALTER space DROP DEFAULT;
