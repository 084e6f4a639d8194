package study

import (
	"cmp"
	"fmt"
	"slices"

	"commlab/internal/table"
)

// A Trial is a lever's runs, one for each seed.
type Trial struct {
	Lever
	Times   []float64
	Failure string // why a run failed, if one did
}

// verdict weighs a gain against how far the seeds lie apart.
func verdict(saved, spread float64) string {
	switch {
	case saved > spread:
		return "faster"
	case saved < -spread:
		return "slower"
	case spread == 0:
		return "no change"
	}
	return "indistinguishable"
}

// RankLevers makes the table of what_if, from the times of the unchanged run and the trials.
func RankLevers(baseline []float64, trials []Trial) *table.Table {
	const mostConfirmed, worthConfirming = 4, 0.01
	t := table.New(table.Col("lever", table.Plain), table.Col("change", table.Plain), table.Col("time", table.Seconds),
		table.Col("saved", table.Seconds), table.Col("gain", table.Fraction), table.Col("spread", table.Seconds),
		table.Col("verdict", table.Plain), table.Col("confirm", table.Plain))
	before := mean(baseline)
	t.Unprinted, t.Notes = []string{"confirm"}, []string{"Unchanged, the run takes " + table.Seconds.Format(before) + "."}
	if len(baseline) > 1 {
		t.Notes[0] += fmt.Sprintf(" Times are means of %d seeds; spread is from the fastest seed to the slowest.", len(baseline))
	} else {
		t.Unprinted = append(t.Unprinted, "spread")
	}

	failed := slices.DeleteFunc(slices.Clone(trials), func(trial Trial) bool { return trial.Failure == "" })
	finished := slices.DeleteFunc(slices.Clone(trials), func(trial Trial) bool { return trial.Failure != "" })
	slices.SortStableFunc(finished, func(a, b Trial) int { return cmp.Compare(mean(a.Times), mean(b.Times)) })
	for _, trial := range finished {
		saved, doubt, gain := before-mean(trial.Times), max(spread(baseline), spread(trial.Times)), table.Missing
		if before > 0 {
			gain = table.Float(saved / before)
		}
		t.Add(table.Text(trial.Name), table.Text(trial.Change), table.Float(mean(trial.Times)), table.Float(saved), gain,
			table.Float(doubt), table.Text(verdict(saved, doubt)), table.Text(trial.Confirm))
		if saved > max(doubt, worthConfirming*before) && len(t.Notes) <= mostConfirmed {
			t.Notes = append(t.Notes, fmt.Sprintf("To confirm %s: %s.", trial.Change, trial.Confirm))
		}
	}
	for _, trial := range failed {
		t.Add(table.Text(trial.Name), table.Text(trial.Change), table.Missing, table.Missing, table.Missing, table.Missing, table.Text("fails"), table.Text(trial.Confirm))
		t.Notes = append(t.Notes, fmt.Sprintf("With %s: %s", trial.Change, trial.Failure))
	}
	return t
}
