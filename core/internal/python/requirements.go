package python

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxRequirements     = 50
	maxRequirementBytes = 200

	namePattern    = `[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?`
	versionPattern = `(?:==|~=|!=|<=|>=|<|>)[0-9][a-z0-9.*+!]*`
)

var (
	requirement = regexp.MustCompile(fmt.Sprintf(`^(%[1]s)((?:\[%[1]s(?:,%[1]s)*\])?(?:%[2]s(?:,%[2]s)*)?)$`, namePattern, versionPattern))
	// archiveName is what pip would take for a file.
	archiveName = regexp.MustCompile(`\.(whl|zip|tar|gz|tgz|bz2|tbz|xz|txz|tlz|lz|lzma)($|\[)`)
	spacedSign  = regexp.MustCompile(` *([\[\],=~!<>]) *`)
	separators  = regexp.MustCompile(`[._-]+`)
)

// checked returns the requirements in one spelling and order. Each is a name on an index,
// so none is an option, a path or a URL. Those of the standard library are dropped, since
// whatever an index has under such a name is not what was meant.
func checked(requirements, standard []string) ([]string, error) {
	if len(requirements) > maxRequirements {
		return nil, fmt.Errorf("there are %d requirements, and the limit is %d: name only what the script imports", len(requirements), maxRequirements)
	}
	var all []string
	for _, given := range requirements {
		text := spacedSign.ReplaceAllString(strings.ToLower(strings.TrimSpace(given)), "$1")
		switch parts := requirement.FindStringSubmatch(text); {
		case text == "":
		case parts == nil || len(text) > maxRequirementBytes || archiveName.MatchString(text):
			return nil, fmt.Errorf("%.80q is no package name: write it like numpy, numpy>=2 or requests[socks]==2.32.3, in at most %d bytes, with no option, path or URL", given, maxRequirementBytes)
		case !slices.Contains(standard, parts[1]):
			all = append(all, separators.ReplaceAllString(parts[1], "-")+parts[2])
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
