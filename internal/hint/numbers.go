package hint

import (
	"strconv"
)

// Plural is a regular noun in the form that goes with n.
func Plural[N ~int | ~int64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// Runs words ascending numbers with neighbours joined: "0-3", "7".
func Runs(numbers []int) []string {
	var runs []string
	for i := 0; i < len(numbers); i++ {
		first := numbers[i]
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		run := strconv.Itoa(first)
		if numbers[i] > first {
			run += "-" + strconv.Itoa(numbers[i])
		}
		runs = append(runs, run)
	}
	return runs
}
