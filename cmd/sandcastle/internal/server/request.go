package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxBodyBytes = 4 << 20

// readJSON refuses what T has no field for: a client must not take an option to be in force
// that is not. No body is an empty object.
func readJSON[T any](r *http.Request) (value T, err error) {
	tooLarge := errorf(http.StatusRequestEntityTooLarge, "the body is above the limit of %d MiB: put the bulk in the repository", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return value, tooLarge
	}
	body, err := io.ReadAll(r.Body)
	switch body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); {
	case errors.As(err, new(*http.MaxBytesError)):
		return value, tooLarge
	case err != nil:
		return value, malformed("reading the body: %w", err)
	case len(body) == 0:
		return value, nil
	case body[0] != '{' || !utf8.Valid(body):
		return value, malformed("the body must be one JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, explainJSON(err)
	}
	if decoder.InputOffset() < int64(len(body)) {
		return value, malformed("the body must be one JSON object, with nothing after it")
	}
	return value, nil
}

func explainJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return malformed("%s cannot be this %.40s: /v1/openapi.yaml has its type", wrong.Field, wrong.Value)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return malformed("there is no field %.60s: /v1/openapi.yaml has those that a client may set, and the rest belongs in a profile of the server's config", name)
	}
	return malformed("the body is not JSON: %w", err)
}

func malformed(format string, args ...any) error { //nolint:forbidigo // As fmt has them.
	return errorf(http.StatusBadRequest, format, args...)
}

func boolParameter(r *http.Request, name string, usual bool) (bool, error) {
	switch text := r.URL.Query().Get(name); text {
	case "":
		return usual, nil
	case "true", "false":
		return text == "true", nil
	default:
		return false, malformed("%s is %.40q: give true or false", name, text)
	}
}

func countParameter(r *http.Request, name string, usual, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, malformed("%s is %.40q: give a number from 1 to %d", name, text, most)
	}
	return n, nil
}
