package files

import "strings"

// Slug turns any text into a short name that is safe in a path and in a ref.
func Slug(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_'
	})
	slug := strings.Join(words, "-")
	return slug[:min(len(slug), 40)]
}
