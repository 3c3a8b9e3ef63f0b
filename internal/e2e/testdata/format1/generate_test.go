package e2e

// This file compiles only in commit e559005. See ../README.md.

import "testing"

func TestGenerateFixture(t *testing.T) { generate(t, 1, func(*recorder) {}, func(*recorder) {}) }
