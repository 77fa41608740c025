package tracker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

// decodeList reads JSON objects, in one list, in a list for each page, or one after
// another. It stops at the first past maxTasks.
func decodeList[T any](output []byte) ([]T, error) {
	text, err := textfile.Decode(output)
	if err != nil {
		return nil, err
	}
	var all []T
	decoder := json.NewDecoder(strings.NewReader(text))
	next := func() error {
		var one T
		if err := decoder.Decode(&one); err != nil {
			return describe(err, len(all)+1)
		}
		if all = append(all, one); len(all) > maxTasks {
			return errTooMany
		}
		return nil
	}
	for err == nil {
		switch rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n"); {
		case rest == "":
			return all, nil
		case rest[0] == '[':
			err = eachInList(decoder, next)
		default:
			err = next()
		}
	}
	return nil, err
}

func eachInList(decoder *json.Decoder, next func() error) error {
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		err = next()
	}
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); err != nil {
		return errors.New("the list has no closing ]")
	}
	return nil
}

func describe(err error, position int) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("task %d is a JSON %s, not an object", position, wrong.Value)
		}
		return fmt.Errorf("task %d: %s cannot be a JSON %s", position, wrong.Field, wrong.Value)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("task %d is cut short", position)
	}
	return fmt.Errorf("task %d: %w", position, err)
}

// jsonID is an id that may be written as a number.
type jsonID string

func (id *jsonID) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(id)) == nil {
		return nil
	}
	var number json.Number
	if json.Unmarshal(data, &number) != nil {
		return errors.New("an id must be a string or a number")
	}
	*id = jsonID(strings.TrimSuffix(number.String(), ".0"))
	return nil
}
