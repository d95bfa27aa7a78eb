-- Runs first: the other tests call this model.
CREATE EXTENSION infer;
SET client_min_messages = warning;
SELECT infer_add_model('small', '135m-q8_0.gguf');
