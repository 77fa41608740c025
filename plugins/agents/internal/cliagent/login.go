package cliagent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/textfile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxLogin = 1 << 20

// HostFolder is where an agent's program keeps its files on the host: what the
// variable names, or else inHome under HOME. It is empty if neither is absolute.
func HostFolder(hostEnv map[string]string, variable, inHome string) string {
	if folder := hostEnv[variable]; filepath.IsAbs(folder) {
		return folder
	}
	if home := hostEnv["HOME"]; filepath.IsAbs(home) {
		return filepath.Join(home, inHome)
	}
	return ""
}

// ReadLogin decodes a JSON file of up to 1 MiB in a [HostFolder]. Whatever T has
// no field for is left behind. The cure is a sentence on how to log in.
func ReadLogin[T any](folder, name, cure string) (T, error) {
	var login T
	if folder == "" {
		return login, sdk.Failf(sdk.FailureLogin, "the option login is set, but HOME is not, so no login can be found. Set HOME")
	}
	path := filepath.Join(folder, name)
	text, err := "", files.CheckRegular(path)
	if err == nil {
		text, err = textfile.Read(path, maxLogin)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return login, sdk.Failf(sdk.FailureLogin, "the option login is set, but there is no login in %s. %s", path, cure)
	case err != nil:
		return login, sdk.Failf(sdk.FailureLogin, "cannot read the login: %v. %s", err, cure)
	case json.Unmarshal([]byte(text), &login) != nil:
		// The decoder's own error can quote the file.
		return login, sdk.Failf(sdk.FailureLogin, "%s is not in the format of a login. %s", path, cure)
	}
	return login, nil
}

// Login is a CLI's subscription, kept in a file of the format T.
type Login[T any] struct {
	// Agent and Account are as a person would name them.
	Agent, Program, Account string
	// SandboxFolder is relative to the home.
	SandboxFolder, File string
	// Cure is a sentence on how to log in.
	Cure string
	// Strip takes out what no sandbox may have. It returns the tokens that are left, and
	// when they run out, if that is known.
	Strip func(*T) (tokens []string, expiresAt time.Time)
}

// Lend prepares a file with the login in a [HostFolder]. It refuses one that has run out,
// since a sandbox gets nothing to renew it with.
func (l Login[T]) Lend(hostFolder string) (sdk.Preparation, error) {
	login, err := ReadLogin[T](hostFolder, l.File, l.Cure)
	if err != nil {
		return sdk.Preparation{}, err
	}
	tokens, expiresAt := l.Strip(&login)
	switch {
	case slices.Contains(tokens, ""):
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "the option login is set, but %s on the host has no %s. %s", l.Agent, l.Account, l.Cure)
	case expiresAt.Unix() > 0 && !time.Now().Before(expiresAt):
		return sdk.Preparation{}, sdk.Failf(sdk.FailureLogin, "your %s login expired at %s. %s", l.Agent, expiresAt.Format(time.DateTime), RenewLogin(l.Program))
	}
	content, err := json.Marshal(login)
	file := sdk.HomeFile{Path: l.SandboxFolder + "/" + l.File, Content: content, Temporary: true}
	return sdk.Preparation{Files: []sdk.HomeFile{file}, Secrets: tokens}, err
}

// RenewLogin is the cure for a lent login that has stopped working.
func RenewLogin(program string) string {
	return "A sandbox cannot renew a login: use `" + program + "` on the host once, which does, and try again"
}

// LoginPowers is what Validate returns for the option login.
func LoginPowers(agent string, login bool) []string {
	if !login {
		return nil
	}
	return []string{"lends your " + agent + " login to the sandbox"}
}
