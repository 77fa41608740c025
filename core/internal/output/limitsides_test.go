package output

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnAnAnswerAndItsSchema(t *testing.T) {
	answer := func(content string) error {
		_, err := extract(mustNew(t, "true"), "<r>", content, "</r>")
		return err
	}
	spec := func(tag, schema string) error {
		_, err := New(tag, []byte(schema))
		return err
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	bothsides.Refused(t, maxTagLen, func(n int) error { return spec(strings.Repeat("é", n), "true") }, "64")
	bothsides.Refused(t, maxAnswer, func(n int) error { return answer(`"` + strings.Repeat("x", n-2) + `"`) }, "8 MiB")
	bothsides.Refused(t, maxSchema, func(n int) error { return spec("r", "{}"+strings.Repeat(" ", n-2)) }, "1 MiB", "shorten it")
	bothsides.Refused(t, maxDepth, func(n int) error { return answer(nested(n)) }, "200 levels")
	bothsides.Refused(t, maxDepth, func(n int) error { return spec("r", `{"const":`+nested(n-1)+"}") }, "200 levels")
	for _, number := range []func(n int) string{
		func(n int) string { return strings.Repeat("1", n) },
		func(n int) string { return "-0." + strings.Repeat("1", n-1) },
		func(n int) string { return fmt.Sprint("1e-", n) },
	} {
		bothsides.Refused(t, maxDigits, func(n int) error { return answer(number(n)) }, "1000 digits", "as a string")
	}
}
