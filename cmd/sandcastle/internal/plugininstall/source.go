package plugininstall

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/pluginstore"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const maxSource = 8 << 10

// source is where a plugin comes from. One of file, url and goPackage is set.
type source struct {
	file                 string
	url                  *url.URL
	goPackage, goVersion string
}

// parseSource goes by the text alone, so that no file can stand in for a package. A
// relative path starts from dir.
func parseSource(text, dir string) (source, error) {
	if text == "" || len(text) > maxSource {
		return source{}, refusal.Errorf("a source is a file, an https URL or a Go package, of at most %d bytes", maxSource)
	}
	if strings.Contains(text, "://") {
		address, err := url.Parse(text) // Its error would quote a password.
		if err != nil || address.Scheme != "https" || address.Host == "" {
			return source{}, refusal.Errorf("plugins are fetched only from a well-formed https URL: give one, or download the file and give its path")
		}
		return source{url: address}, nil
	}
	pkg, version, versioned := strings.Cut(text, "@")
	if domain, _, nested := strings.Cut(pkg, "/"); strings.Index(domain, ".") <= 0 || !nested && !versioned {
		if !filepath.IsAbs(text) {
			text = filepath.Join(dir, text)
		}
		file, err := filepath.Abs(text)
		return source{file: file}, err
	}
	if !regexp.MustCompile(`^[a-z0-9][\w.~/-]*(@\w[\w.+/-]*)?$`).MatchString(text) || strings.Contains(text, "..") {
		return source{}, refusal.Errorf("that is not one Go package, such as example.com/sandcastle-plugin-mine@v1.2.0: if it is a file, start it with ./")
	}
	return source{goPackage: pkg, goVersion: cmp.Or(version, "latest")}, nil
}

// String is the source as it may be shown and stored: a URL has lost the parts that
// can hold a credential.
func (s source) String() string {
	switch {
	case s.url != nil:
		return (&url.URL{Scheme: s.url.Scheme, Host: s.url.Host, Path: s.url.Path, RawPath: s.url.RawPath}).String()
	case s.goPackage != "":
		return s.goPackage + "@" + s.goVersion
	}
	return s.file
}

// name guesses the plugin's name, without what a release adds to a file's.
func (s source) name() (string, error) {
	text := cmp.Or(s.file, regexp.MustCompile(`/v\d+$`).ReplaceAllString(s.goPackage, ""))
	if s.url != nil {
		text = s.url.Path
	}
	name := strings.TrimPrefix(path.Base(text), pluginstore.Prefix)
	if name = regexp.MustCompile(`(?i)([-_](v?\d+\.\d|linux|darwin|macos)|\.).*`).ReplaceAllString(name, ""); !pluginstore.ValidName(name) {
		return "", refusal.Errorf("%s does not say what the plugin is called: give --name", s)
	}
	return name, nil
}
