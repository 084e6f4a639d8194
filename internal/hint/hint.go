// Package hint words parts of messages: what the user may have meant, plurals and
// runs of numbers.
package hint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest is the candidate that name is most likely a slip for, or "".
func Nearest(name string, candidates []string) string {
	const longest = 200 // nobody types more, and the distance takes quadratic time
	if len(name) > longest {
		return ""
	}
	name = strings.ToLower(name)
	best, least := "", (len(name)+1)/2+1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate[:min(len(candidate), 2*longest)])
		distance := levenshtein.ComputeDistance(name, lower)
		if len(name) >= 3 && strings.Contains(lower, name) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

// Unknown is the error for a name that is not one of the known ones. what is a
// noun such as "preset". A short list of known names is given whole.
func Unknown(what, name string, known []string) error {
	const longestList = 20
	message := fmt.Sprintf("unknown %s %q", what, name)
	if nearest := Nearest(name, known); nearest != "" {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(known) > 0 && len(known) <= longestList {
		message += " (choose from " + strings.Join(known, ", ") + ")"
	}
	return errors.New(message)
}

// Choose gives the index of name among the known ones, or [Unknown]'s error.
func Choose[T ~uint8 | ~int](what, name string, known []string) (T, error) {
	i := slices.Index(known, name)
	if i < 0 {
		return 0, Unknown(what, name, known)
	}
	return T(i), nil
}
