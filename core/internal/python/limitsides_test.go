package python

import (
	"archive/tar"
	"bytes"
	"io"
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

func TestTheLimitOnImagesTogether(t *testing.T) {
	bothsides.Refused(t, maxImageBytes, func(n int) error {
		var parts []io.Reader
		for _, size := range []int{512, n - 512} {
			var start bytes.Buffer
			if err := tar.NewWriter(&start).WriteHeader(&tar.Header{Name: "a.png", Size: int64(size)}); err != nil {
				t.Fatal(err)
			}
			parts = append(parts, &start, strings.NewReader(png), bytes.NewReader(make([]byte, size-len(png))))
		}
		images, problems := unpack(io.MultiReader(parts...))
		if len(images) == 0 {
			t.Errorf("the image that fits is lost: %v", problems)
		}
		return problems
	}, "64 MB", "or smaller")
}
