package integration

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.2000s, want %.2000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.3000s", part, text)
		}
	}
}

// pointerIn returns the path that a preview points to.
func pointerIn(t *testing.T, preview string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^Full output saved to: (.+)$`).FindStringSubmatch(preview)
	if match == nil {
		t.Fatalf("no pointer in:\n%.3000s", preview)
	}
	return match[1]
}

// sequence is what seq(1) prints.
func sequence(n int) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}
