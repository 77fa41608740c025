package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const (
	// TokenVariable has the token, unless the stored one is to be used.
	TokenVariable = "SANDCASTLE_TOKEN"
	// tokenPrefix has the version of a generated token.
	tokenPrefix                  = "sc1_"
	minTokenBytes, maxTokenBytes = 16, 1024
)

func checkToken(token string) error {
	if len(token) < minTokenBytes || len(token) > maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return refusal.Errorf("a token must be %d to %d characters of ASCII with no space: change %s, or unset it to have one made", minTokenBytes, maxTokenBytes, TokenVariable)
	}
	return nil
}

func stateFolder() (string, error) { return files.UserState("server") }

// StoredToken returns the user's token and its file, which it makes the first time.
func StoredToken() (token, path string, err error) {
	dir, err := stateFolder()
	if path = filepath.Join(dir, "token"); err == nil && !files.Exists(path) {
		err = createToken(path)
	}
	if err == nil {
		token, err = readToken(path)
	}
	if err != nil {
		return "", "", refusal.Errorf("the stored token, which %s would replace: %w", TokenVariable, err)
	}
	return token, path, nil
}

// createToken links a whole file into place, so that two servers that start at once agree.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := files.Replace(draft, []byte(tokenPrefix+rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func readToken(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("%s is open to other users: delete it to have a new one made", path)
	}
	content, err := files.ReadIn(filepath.Dir(path), filepath.Base(path), 2*maxTokenBytes)
	token := strings.TrimSpace(string(content))
	if err == nil && checkToken(token) != nil {
		err = fmt.Errorf("%s has no token in it: delete it to have a new one made", path)
	}
	return token, err
}
