package environment

import (
	"slices"
	"strings"
	"testing"

	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func TestWhichValuesAreSecret(t *testing.T) {
	t.Setenv("ASKED", "hosted")
	declared := []*pb.Variable{{Name: "LOGIN", Secret: true}, {Name: "KEY_SERVER", Endpoint: true}}
	file := Vars{
		"ASKED": "hosted", "MIXED": "sekret99", "LONG": "opaquelongword",
		"MODE": "production", "REPO": "acme/widget-shop", "TEXT": "a sentence of 5 words", "NAME": "写弧表ケジェグ", "KEY_SERVER": "http://a.invalid:80",
	}
	flags := Vars{"LOGIN": "plainly", "MY_TOKEN": "tokenish", "MAX_TOKENS": "1000000", "PASS": "1", "DB": "db://me:hunter2@h/d", "OTHER": "build1234"}
	got := strings.Join(slices.Sorted(slices.Values(Secrets(declared, file, flags))), " ")
	if want := "hosted hunter2 opaquelongword plainly sekret99 tokenish"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLimitOnAVariableFromBothSides(t *testing.T) {
	largest := strings.Repeat("x", maxVariable-1)
	if err := (Vars{"A": largest}).Check(); err != nil {
		t.Error(err)
	}
	if err := (Vars{"A": largest + "x"}).Check(); err == nil || len(err.Error()) > 200 {
		t.Errorf("got %.300v, want a refusal that quotes no value", err)
	}
}
