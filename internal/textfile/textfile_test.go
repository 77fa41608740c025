package textfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func asUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func asUTF32(order binary.AppendByteOrder, text string) (data []byte) {
	for _, r := range text {
		data = order.AppendUint32(data, uint32(r))
	}
	return data
}

func TestEveryFormReadsTheSame(t *testing.T) {
	encoders := map[string]func(string) []byte{
		"UTF-8":    func(s string) []byte { return []byte(s) },
		"UTF-16LE": func(s string) []byte { return asUTF16(binary.LittleEndian, s) },
		"UTF-16BE": func(s string) []byte { return asUTF16(binary.BigEndian, s) },
		"UTF-32LE": func(s string) []byte { return asUTF32(binary.LittleEndian, s) },
		"UTF-32BE": func(s string) []byte { return asUTF32(binary.BigEndian, s) },
	}
	for _, want := range []string{"", "a", "A=1\n\nB=2\n", "café 🏰 \ufffd\nx", "一つ直してください。\n", "Исправь ошибку\n"} {
		for name, encode := range encoders {
			for _, mark := range []string{"", bom, bom + bom} {
				for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
					text := mark + strings.ReplaceAll(want, "\n", end)
					for _, data := range [][]byte{encode(text), encode(text + ctrlZ), append(encode(text), ctrlZ...)} {
						if got, err := Decode(data); got != want || err != nil {
							t.Errorf("%s % x: got %q, %v; want %q", name, data, got, err, want)
						}
					}
				}
			}
		}
	}
}

func TestJoinedFilesLoseTheirMarks(t *testing.T) {
	if got, err := Decode([]byte(bom + "A=1\r\n" + bom + "B=2\r\n")); got != "A=1\nB=2\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"Windows-1252":   {"a\r\nb\rcaf\xe9\n", "line 3: the text is not UTF-8"},
		"PNG":            {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary file"},
		"stray NUL":      {"KEY=value\nOTHER=1\x00", "line 2: a NUL byte"},
		"zeros":          {"\x00\x00\x00\x00", "binary file"},
		"cut UTF-16":     {"\xff\xfea\x00\n\x00b", "line 2: the UTF-16 text is damaged"},
		"lone surrogate": {"\xff\xfea\x00\x00\xd8b\x00", "line 1: the UTF-16 text is damaged"},
		"beyond Unicode": {"\xff\xfe\x00\x00\xff\xff\xff\xff", "line 1: the UTF-32 text is damaged"},
	} {
		if _, err := Decode([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	pipe := func(content string) string {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { r.Close() })
		defer w.Close()
		if _, err := w.WriteString(content); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("/dev/fd/%d", r.Fd())
	}

	for _, path := range []string{file("full", "ab\r\n"), pipe("ab\r\n")} {
		if got, err := Read(path, 4); got != "ab\n" || err != nil {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	for path, want := range map[string]string{
		file("large", "abcde"): "limit of 4 bytes",
		pipe("abcde"):          "limit of 4 bytes",
		file("latin", "\xe9"):  "line 1",
		dir:                    "folder",
	} {
		_, err := Read(path, 4)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := Read(filepath.Join(dir, "missing"), 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xff\xfea\x00", "\x00a\x00\n", "\x00\x00\xfe\xff", "\xe9\x1a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, bom)) {
			t.Errorf("% x gave %q", data, text)
		}
	})
}
