package cliagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// maxStrays is how many lines that are not JSON are shown.
	maxStrays = 100
	// maxRawInput is the most JSON shown of a tool whose input has no telling field.
	maxRawInput = 512
)

// JSONLines makes an [sdk.CLI]'s Parse from a handler of decoded lines. The
// first 100 lines that are no JSON object become notices.
func JSONLines[L any](emit func(sdk.Event), handle func(*L) error) func([]byte) error {
	strays := 0
	return func(data []byte) error {
		var line L
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && Readable(json.Unmarshal(data, &line)) {
			return handle(&line)
		}
		if strays++; strays <= maxStrays {
			emit(sdk.Notice{Text: string(data)})
		} else if strays == maxStrays+1 {
			emit(sdk.Notice{Text: fmt.Sprintf("the agent has printed more than %d lines that are not JSON; the rest are not shown", maxStrays)})
		}
		return nil
	}
}

// Readable reports whether JSON was decoded. A field of an unexpected type is
// just left out, since a CLI's many types of line reuse names.
func Readable(err error) bool {
	var mistyped *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mistyped)
}

// ToolInput picks the part of a tool's input that tells a person what the call is.
func ToolInput(input json.RawMessage) string {
	var in struct {
		Command, FilePath, Pattern, Path, URL, Query, Skill, Description string

		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Folder   string `json:"dir_path"`
	}
	_ = json.Unmarshal(input, &in) // Fields that do not fit stay empty.
	telling := cmp.Or(in.Command, in.File, in.FilePath, in.Notebook, in.Pattern, in.Path, in.Folder, in.URL, in.Query, in.Skill, in.Description)
	if telling == "" && len(input) > maxRawInput {
		return fmt.Sprintf("(%d bytes of input)", len(input))
	}
	return cmp.Or(telling, string(input))
}
