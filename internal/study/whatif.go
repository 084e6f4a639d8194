package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"commlab/internal/table"
)

// A Trial is a lever's runs, one for each seed.
type Trial struct {
	Lever
	Times   []float64
	Failure string // why a run failed, if one did
}

// leastGain is the share of a run's time under which a change is none: the model is not that exact.
const leastGain = 0.005

const faster = "faster"

// saving is the mean time that a trial saves, and the half-width of its 95% confidence interval.
// A seed draws the same work and noise with and without the lever, so the runs are compared in pairs.
func (t Trial) saving(baseline []float64) (saved, doubt float64) {
	savings := floats.SubTo(make([]float64, len(baseline)), baseline, t.Times)
	if spread(savings) > 0 {
		doubt = table.Margin95(stat.StdDev(savings, nil), len(savings))
	}
	return mean(savings), doubt
}

func (t Trial) verdict(baseline []float64) string {
	if t.Failure != "" {
		return "fails"
	}
	saved, doubt := t.saving(baseline)
	switch least := leastGain * mean(baseline); {
	case math.Abs(saved) <= doubt && math.Abs(saved)+doubt > least:
		return "indistinguishable"
	case saved == 0 || math.Abs(saved) < least:
		return "no change"
	case saved > 0:
		return faster
	}
	return "slower"
}

func byTime(a, b Trial) int {
	if a.Failure != "" || b.Failure != "" {
		return cmp.Compare(min(len(a.Failure), 1), min(len(b.Failure), 1))
	}
	return cmp.Compare(mean(a.Times), mean(b.Times))
}

// Combine tries the best levers that need no new hardware together. It starts from the best, and adds
// each further one that still helps: first the settings, and then changes to the code.
func Combine(baseline []float64, trials []Trial, try func(Lever) (Trial, error)) (combined []Trial, err error) {
	const mostTries = 6 // for each need
	ranked := slices.SortedStableFunc(slices.Values(trials), byTime)
	var chosen []Lever
	var best Trial
	for _, needs := range []Need{NeedsSetting, NeedsCode} {
		before, tries := len(chosen), 0
		for _, next := range ranked {
			isTaken := slices.ContainsFunc(chosen, func(l Lever) bool { return l.Name == next.Name })
			if next.Needs != needs || next.verdict(baseline) != faster || isTaken || tries == mostTries {
				continue
			}
			tries++
			levers := append(slices.Clip(chosen), next.Lever)
			if len(chosen) > 0 {
				if next, err = try(Together(levers)); err != nil {
					return nil, err
				}
				if next.verdict(best.Times) != faster {
					continue
				}
			}
			chosen, best = levers, next
		}
		if len(chosen) > max(before, 1) {
			combined = append(combined, best)
		}
	}
	return combined, nil
}

// RankLevers makes the table of what_if, from the times of the unchanged run and the trials.
// Its rows are in order of time, and it is printed with those that need new hardware apart.
func RankLevers(baseline []float64, trials []Trial) *table.Table {
	t := table.New(table.Col("lever", table.Plain), table.Col("change", table.Plain), table.Col("time", table.Seconds),
		table.Col("saved", table.Seconds), table.Col("gain", table.Fraction), table.Col("spread", table.Seconds),
		table.Col("verdict", table.Plain), table.Col("confirm", table.Plain), table.Col("needs", table.Plain))
	before := mean(baseline)
	t.Unprinted, t.Notes = []string{"confirm", "needs"}, []string{"Unchanged, the run takes " + table.Seconds.Format(before) + "."}
	if len(baseline) > 1 {
		t.Notes[0] += fmt.Sprintf(" Times are means of %d seeds; the saving is within ± spread, with 95%% confidence.", len(baseline))
	} else {
		t.Unprinted = append(t.Unprinted, "spread")
	}
	t.Sections = []table.Section{{Title: "With this hardware"}, {Title: "With other hardware, or another MPI library"}}
	advised := map[string]bool{}
	for row, trial := range slices.SortedStableFunc(slices.Values(trials), byTime) {
		time, saved, gain, doubt, verdict := table.Missing, table.Missing, table.Missing, table.Missing, trial.verdict(baseline)
		if trial.Failure == "" {
			saving, margin := trial.saving(baseline)
			time, saved, doubt = table.Float(mean(trial.Times)), table.Float(saving), table.Float(margin)
			if before > 0 {
				gain = table.Float(saving / before)
			}
		}
		t.Add(table.Text(trial.Name), table.Text(trial.Change), time, saved, gain, doubt, table.Text(verdict), table.Text(trial.Confirm), table.Text(string(trial.Needs)))
		section := &t.Sections[0]
		switch {
		case trial.Failure != "":
			t.Notes = append(t.Notes, fmt.Sprintf("With %s: %s", trial.Change, trial.Failure))
		case verdict == faster && trial.Needs != NeedsHardware && trial.Name != together && !advised[trial.Name]:
			advised[trial.Name], t.Notes = true, append(t.Notes, fmt.Sprintf("For %s: %s.", trial.Change, trial.Confirm))
		}
		if trial.Needs == NeedsHardware {
			section = &t.Sections[1]
		}
		section.Rows = append(section.Rows, row)
	}
	return t
}
