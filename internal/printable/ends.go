package printable

import "strings"

// Ends keeps about limit bytes of a longer text, half from each end, and cuts no character.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" […] "+text[len(text)-limit/2:], "")
}
