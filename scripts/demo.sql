-- The tour that "make demo" runs.  It expects the extension and a default model.
\pset footer off
\set ECHO queries

\echo
\echo '-- The model is a row in a view.'
SELECT name, architecture, quantization FROM infer_models;

\echo '-- Ask it something.  The first call loads it.'
\timing on
SELECT infer_generate('Name three rivers in Europe.', max_tokens => 48) AS answer;
\timing off

\set ECHO none
CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text NOT NULL);
INSERT INTO tickets (body) VALUES
	('The kettle arrived with a cracked lid.'),
	('I was charged twice for one order.'),
	('I forgot my password and cannot sign in.'),
	('The courier left my parcel in the rain.'),
	('Thank you, the new chair is wonderful!'),
	('The boots are one size too small.');
\set ECHO queries

\echo
\echo '-- Run it over a table.  A plain query sends its rows to the engine as one batch.'
\timing on
SELECT body, infer_generate('Write a three-word subject line for this message: ' || body) AS subject
FROM tickets;
\timing off

\echo
\echo '-- Sort the rows into your own labels, and ask a yes-or-no question of each.'
SELECT body, infer_classify(body, ARRAY['product', 'billing', 'login', 'delivery']) AS topic,
       infer_if('The customer is happy', body) AS happy
FROM tickets;

\set ECHO none
CREATE TABLE orders (note text NOT NULL);
INSERT INTO orders VALUES
	('Maria Lopez ordered 3 lamps, to arrive on 5 March 2025.'),
	('Please send Ken Sato twelve mugs by June 30th, 2025.'),
	('Two tents for Anna Berg, delivery 2025-08-14.');
\set ECHO queries
\echo '-- Turn text into typed columns.  The model can write only what the type can hold.'
CREATE TYPE purchase AS (customer text, product text, quantity int, delivery date);
SELECT note, p.* FROM orders, infer_extract(note, NULL::purchase) AS p;

\echo
\echo '-- Let a job fill a column in the background, and keep it filled as rows arrive.'
ALTER TABLE tickets ADD subject text;
\o /dev/null
SELECT infer_create_job('subjects', 'tickets', 'subject',
       $$infer_generate('Write a three-word subject line for this message: ' || body)$$);
\o
\echo '-- A writer does not wait for the model.  The CALL is only there to wait for the job.'
\timing on
INSERT INTO tickets (body) VALUES ('My invoice shows the wrong address.');
\timing off
CALL infer_run_job('subjects');
SELECT body, subject FROM tickets ORDER BY id DESC LIMIT 3;
SELECT name, state, pending, done, failed FROM infer_jobs;

\echo '-- Stream an answer: each row is sent as it is generated.'
SELECT n, piece, finish_reason FROM infer_stream('What is the capital of France?');

\echo '-- Sample for variety.  The same seed always gives the same bytes.'
SELECT seed, infer_generate('Describe the sea in one short sentence.',
                            temperature => 0.8, seed => seed) AS answer
FROM (VALUES (1), (2), (1)) AS seeds (seed);

\echo '-- Look inside: how likely did the model find each token?'
SELECT piece, round(exp(logprob)::numeric, 3) AS probability
FROM infer_logprobs('To be or not to be');
