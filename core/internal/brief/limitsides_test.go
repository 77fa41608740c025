package brief

import (
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestALongQuestionKeepsItsEndsAndShowsTheCut(t *testing.T) {
	bothsides.Cut(t, maxQuestion, func(n int) bool {
		question, _ := Question(questionStart+"A"+strings.Repeat("x", n-2)+"?"+QuestionEnd, "")
		if !strings.HasPrefix(question, "A") || !strings.HasSuffix(question, "?") {
			t.Errorf("a question of %d bytes has lost an end", n)
		}
		return strings.Contains(question, "[…]")
	})
}
