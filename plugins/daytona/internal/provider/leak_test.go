package provider

import (
	"testing"

	"github.com/sandcastle-go/sandcastle/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
