package view

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

// DiffStat prints each changed file's counts.
func DiffStat(out Output, diff *core.RunDiff) {
	added, deleted := 0, 0
	for _, file := range diff.Files {
		counts := fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
		if file.Binary {
			counts = "binary"
		}
		added, deleted = added+file.Added, deleted+file.Deleted
		fmt.Fprintf(out, "%-12s %s\n", counts, printable.Line(fileName(file), 8192))
	}
	note := ""
	if diff.Uncommitted {
		note = ", with what is uncommitted"
	}
	fmt.Fprintf(out, "%s changed, +%d -%d%s\n", count(len(diff.Files), "file"), added, deleted, note)
}

func fileName(file diff.File) string {
	if file.OldPath != "" {
		return file.OldPath + " → " + file.Path
	}
	return file.Path
}

// Patch shows what write produces: byte for byte, unless that could act on a terminal.
func Patch(out Output, write func(io.Writer) error) error {
	if !out.terminal {
		return write(out)
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(write(to)) }()
	byMark := map[byte]Style{'+': Green, '-': Red, '@': Cyan}
	lines, style, fresh := bufio.NewReaderSize(from, 64<<10), Plain, true
	for {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if fresh {
			if style = Plain; len(line) > 0 {
				style = byMark[line[0]]
			}
		}
		text := out.Paint(style, printable.String(string(line)))
		if fresh = !more; fresh {
			text += "\n"
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
}
