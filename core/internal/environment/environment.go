// Package environment builds the variables that a sandbox's commands get, and
// knows which of their values are secret.
package environment

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sandcastle-go/sandcastle/core/internal/dotenv"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// Linux refuses to start a program with one variable of 128 KiB.
	maxVariable = 120 << 10
	maxTotal    = 1 << 20

	// A shorter value would be found, and blanked, in ordinary text.
	shortestSecret = 6
)

// Vars are variables by name.
type Vars map[string]string

// Merge returns the layers as one, later ones winning.
func Merge(layers ...Vars) Vars {
	merged := Vars{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// List returns NAME=value entries, sorted.
func (v Vars) List() []string {
	list := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		list = append(list, name+"="+v[name])
	}
	return list
}

// Check reports a variable that no program could be given. It quotes no value.
func (v Vars) Check() error {
	total := 0
	for _, name := range slices.Sorted(maps.Keys(v)) {
		size := len(name) + len(v[name])
		switch total += size; {
		case !dotenv.ValidName(name):
			return fmt.Errorf("%.40q is not a variable's name: use letters, digits and _", name)
		case strings.ContainsRune(v[name], 0):
			return fmt.Errorf("the value of %s has a NUL byte, which no variable can hold", name)
		case size > maxVariable:
			return fmt.Errorf("%s with its value is above the limit of %d KiB: pass it as a file", name, maxVariable>>10)
		case total > maxTotal:
			return fmt.Errorf("the variables together are above the limit of %d MiB: pass the largest as files", maxTotal>>20)
		}
	}
	return nil
}

// Host returns the host's whole environment.
func Host() Vars {
	vars := Vars{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	return vars
}

// Terminal returns the host's terminal type and locale, which every sandbox gets.
func Terminal() Vars {
	vars := Host()
	maps.DeleteFunc(vars, func(name, _ string) bool { return !slices.Contains(terminalNames, name) })
	return vars
}

// These are listed, since people pass tokens through ssh as LC_ variables.
var terminalNames = strings.Fields(`TERM COLORTERM LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
	LC_ADDRESS LC_IDENTIFICATION LC_MEASUREMENT LC_NAME LC_PAPER LC_TELEPHONE`)

// Inherited returns the host's values of the variables that an agent declares.
func Inherited(declared []*pb.Variable) Vars {
	vars := Vars{}
	for _, variable := range declared {
		if value := os.Getenv(variable.GetName()); value != "" {
			vars[variable.GetName()] = value
		}
	}
	return vars
}

var (
	secretName  = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASS|CREDENTIAL|(^|_)(AUTH|PAT|PWD|DSN)(_|$)`)
	urlPassword = regexp.MustCompile(`://[^/@\s:]*:([^/@\s]+)@`)
	number      = regexp.MustCompile(`^\d{1,9}$`)
)

// Secrets returns the values to keep out of logs: those of variables that are
// declared secret or named like one, passwords in URLs, and those in .env files that
// come from the host or look like a secret.
func Secrets(declared []*pb.Variable, files Vars, others ...Vars) []string {
	isSecret := map[string]bool{}
	for _, variable := range declared {
		isSecret[variable.GetName()] = variable.GetSecret()
	}
	var secrets []string
	for i, layer := range append([]Vars{files}, others...) {
		for name, value := range layer {
			secret, known := isSecret[name]
			if !known {
				secret = secretName.MatchString(name) && !number.MatchString(value) || i == 0 && (looksSecret(value) || os.Getenv(name) == value)
			}
			if match := urlPassword.FindStringSubmatch(value); match != nil && len(match[1]) >= shortestSecret {
				secrets = append(secrets, match[1])
			}
			if secret && len(value) >= shortestSecret {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// AsSecrets returns all the values but those so short that hiding them would garble other text.
func (v Vars) AsSecrets() []string {
	return slices.DeleteFunc(slices.Collect(maps.Values(v)), func(value string) bool { return len(value) < shortestSecret })
}

// looksSecret takes one long word for a secret, and a shorter one that mixes
// letters and digits.
func looksSecret(value string) bool {
	mixed := strings.ContainsAny(value, "0123456789") && strings.ContainsFunc(value, unicode.IsLetter)
	return !strings.ContainsFunc(value, func(r rune) bool { return r == ' ' || r > unicode.MaxASCII }) &&
		(len(value) >= 8 && mixed || len(value) >= 12 && !strings.Contains(value, "/"))
}

// WithoutPassword hides the password in a URL.
func WithoutPassword(url string) string {
	if at := urlPassword.FindStringSubmatchIndex(url); at != nil {
		return url[:at[2]] + "…" + url[at[3]:]
	}
	return url
}
