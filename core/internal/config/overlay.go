package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Overlay is the settings of one run, with those that no file may have.
type Overlay struct {
	Settings
	ResumeSession *string `toml:"resume_session"`
	ForkSession   *bool   `toml:"fork_session"`
}

// ReadOverlay reads a JSON object. It goes by way of TOML, so that the keys have one
// definition and one set of errors.
func ReadOverlay(object json.RawMessage) (*Overlay, error) {
	var keys map[string]value
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if err := decoder.Decode(&keys); err != nil {
		return nil, fmt.Errorf("the settings are not a JSON object: %w", err)
	}
	if keys["tracker"] != nil {
		return nil, errors.New("a tracker is for listing tasks, and no setting of a run")
	}
	for key, v := range keys {
		if v != nil && fieldsOf(reflect.TypeFor[Work]())[key] != nil {
			return nil, fmt.Errorf("%s is for `sandcastle work`, and no setting of a run", key)
		}
		if v == nil && fieldsOf(reflect.TypeFor[Overlay]())[key] == nil {
			keys[key] = "" // TOML would leave it out, and the slip would go unseen.
		}
	}
	var text strings.Builder
	if err := toml.NewEncoder(&text).SetMarshalJSONNumbers(true).Encode(keys); err != nil {
		return nil, errors.New("a list has an empty item, or a number is too large")
	}
	var overlay Overlay
	if faults := decode(text.String(), &overlay); len(faults) > 0 {
		return nil, errors.New(strings.Replace(faults[0].message, aTable, `a table, such as {"key": "value"}`, 1))
	}
	return &overlay, nil
}
