package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	bom   = "\ufeff"
	ctrlZ = "\x1a"
)

// Decode turns UTF-8, UTF-16 or UTF-32, with or without byte order marks, into
// UTF-8 with LF line ends and no trailing Ctrl-Z. Anything else is an error:
// a guess at a legacy code page could silently change a prompt or a secret.
func Decode(data []byte) (string, error) {
	text := string(data)
	if enc, ok := markedEncoding(data); ok {
		if text, ok = enc.decode(data); !ok {
			return "", fmt.Errorf("line %d: the %s text is damaged or cut short; save the file again as UTF-8",
				lineAfter(text), enc.name)
		}
	} else if wide, ok := decodeUnmarked(data); ok {
		text = wide
	}

	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", fmt.Errorf("line %d: a NUL byte, so this is a binary file; save it as plain UTF-8 text",
			lineAfter(text[:i]))
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("line %d: the text is not UTF-8 (Windows-1252, perhaps); save the file as UTF-8",
			lineAfter(validPrefix(text)))
	}

	text = unixLines(strings.TrimRight(strings.TrimLeft(text, bom), ctrlZ))
	// Files joined by cat keep their marks.
	return strings.ReplaceAll(text, "\n"+bom, "\n"), nil
}

func unixLines(text string) string {
	// CR CR LF is what a second conversion to CRLF leaves.
	for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
		text = strings.ReplaceAll(text, end, "\n")
	}
	return text
}

// lineAfter returns the number of the line that follows on from prefix.
func lineAfter(prefix string) int {
	return 1 + strings.Count(unixLines(prefix), "\n")
}

func validPrefix(text string) string {
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return text[:i]
		}
	}
	return text
}
