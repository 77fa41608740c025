package privategit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// passedOn are the keys of the user's config that decide what git makes of files.
var passedOn = []string{
	"core.repositoryformatversion", "extensions.objectformat",
	"core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
	"i18n.commitencoding", "merge.conflictstyle", "merge.renormalize",
}

// config is built from an allow-list, so no helper, token or command gets through.
func (d *Dir) config(inPlace bool) []git.Setting {
	config := d.Repo.Config
	settings := []git.Setting{
		{Key: "core.logAllRefUpdates", Value: "true"},
		// Owners and inodes differ across a mount, and would make every file look changed.
		{Key: "core.checkStat", Value: "minimal"},
		{Key: "gc.auto", Value: "0"},
		{Key: "maintenance.auto", Value: "false"},
	}
	for _, key := range passedOn {
		if value := config.Get(key); value != "" {
			settings = append(settings, git.Setting{Key: key, Value: value})
		}
	}
	name, email := config.Identity("author")
	settings = append(settings, git.Setting{Key: "user.name", Value: name}, git.Setting{Key: "user.email", Value: email})
	if committer, address := config.Identity("committer"); committer != name || address != email {
		settings = append(settings, git.Setting{Key: "committer.name", Value: committer}, git.Setting{Key: "committer.email", Value: address})
	}
	for _, section := range []string{"remote", "submodule"} {
		for _, name := range config.Names(section) {
			prefix := section + "." + name + "."
			if url := config.Get(prefix + "url"); url != "" && !urlSecrets.MatchString(name) {
				settings = append(settings, git.Setting{Key: prefix + "url", Value: withoutSecrets(url)})
			}
			if fetch := config.Get(prefix + "fetch"); fetch != "" && !urlSecrets.MatchString(name) {
				settings = append(settings, git.Setting{Key: prefix + "fetch", Value: fetch})
			}
		}
	}
	return append(settings, d.filters(inPlace)...)
}

var urlSecrets = regexp.MustCompile(`(://)[^/]*@|[?#].*`)

func withoutSecrets(url string) string {
	if strings.HasPrefix(url, "ssh://git@") {
		return url
	}
	return urlSecrets.ReplaceAllString(url, "$1")
}

// filters stands in for each filter whose files are on disk in decoded form.
// Without its program the agent's git keeps the stored form, so that decoded
// content is never committed; the edit stays in the worktree.
func (d *Dir) filters(inPlace bool) []git.Setting {
	const keepStored = `echo "sandcastle: this file's filter cannot run in the sandbox, so changes to it stay uncommitted:" %f >&2; git cat-file blob :%f`
	var settings []git.Setting
	foreign := d.Repo.ForeignFilters()
	for _, name := range d.Repo.Config.Names("filter") {
		if !inPlace && slices.Contains(foreign, name) {
			continue // The host checked these out as they are stored.
		}
		clean, smudge := keepStored, "cat"
		if name == "lfs" {
			const ifInstalled = "if command -v git-lfs >/dev/null; then git-lfs %s -- %%f; else %s; fi"
			clean, smudge = fmt.Sprintf(ifInstalled, "clean", clean), fmt.Sprintf(ifInstalled, "smudge", smudge)
		}
		prefix := "filter." + name + "."
		settings = append(settings, git.Setting{Key: prefix + "clean", Value: clean},
			git.Setting{Key: prefix + "smudge", Value: smudge}, git.Setting{Key: prefix + "required", Value: "true"})
	}
	return settings
}

func formatConfig(settings []git.Setting) string {
	var text strings.Builder
	for _, setting := range settings {
		last := strings.LastIndexByte(setting.Key, '.')
		header, subsection, nested := strings.Cut(setting.Key[:last], ".")
		if nested {
			header += " " + git.Quote(subsection)
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = %s\n", header, setting.Key[last+1:], git.Quote(setting.Value))
	}
	return text.String()
}
