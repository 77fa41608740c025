package python

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/bothsides"
)

func TestTheLimitsOnRequirementsAndImages(t *testing.T) {
	bothsides.Refused(t, maxRequirements, func(n int) error {
		_, err := checked(slices.Repeat([]string{"a"}, n), nil)
		return err
	}, "the limit is 50", "name only")
	bothsides.Refused(t, maxRequirementBytes, func(n int) error {
		_, err := checked([]string{strings.Repeat("a", n)}, nil)
		return err
	}, "200 bytes")
	bothsides.Refused(t, maxImages, func(n int) error {
		_, problems := unpacked(t, slices.Repeat([]string{"a.png", png}, n)...)
		return problems
	}, "100 files", "save fewer")
}
