package environment

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/dotenv"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
)

const maxFile = 1 << 20

// File is a .env file, in which an empty value asks for the host's.
type File Vars

// Read reads the user's .env. A missing one is empty.
func Read(path string) (File, error) {
	if err := files.CheckRegular(path); err != nil {
		return nil, err
	}
	text, err := textfile.Read(path, maxFile)
	if files.Absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// ReadIn reads a .env in a worktree, where it may be an agent's link to anywhere.
func ReadIn(worktree, name string) (File, error) {
	path := filepath.Join(worktree, name)
	data, err := files.ReadIn(worktree, name, maxFile)
	if files.Absent(err) {
		return nil, nil
	}
	var text string
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s must be a text file inside its worktree: %w", path, err)
	}
	return parse(path, text)
}

func parse(path, text string) (File, error) {
	entries, err := dotenv.Parse(text)
	file := File{}
	for _, entry := range entries {
		file[entry.Name] = entry.Value
	}
	if err == nil {
		err = Vars(file).Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Asks lists the host variables that the file asks for.
func (f File) Asks() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return f[name] != "" })
}

// Given returns the variables that the file gives a value itself.
func (f File) Given() Vars {
	given := Merge(Vars(f))
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })
	return given
}

// Resolve is Given with the host's values, and lists those that the host lacks.
func (f File) Resolve() (vars Vars, missing []string) {
	vars = f.Given()
	for _, name := range f.Asks() {
		if value := os.Getenv(name); value != "" {
			vars[name] = value
		} else {
			missing = append(missing, name)
		}
	}
	return vars, missing
}
