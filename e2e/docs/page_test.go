package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

var (
	// mention finds mlior, or a batch script, used as a command, wherever in a line of code.
	mention = regexp.MustCompile(`(?:^|[\s(|/])(?:mlior|sbatch) [-a-z]`)
	// commandLine tells a command in a text block from the output beside it.
	commandLine = regexp.MustCompile(`^\s*(?:\$ |/usr/bin/time -v )?((?:\w+=\S* )*(?:mlior|mpirun|srun|sbatch|darshan-parser|source) .*)`)
	// nameOnly is a command that a sentence names, with nothing to run.
	nameOnly = regexp.MustCompile(`^mlior [a-z]+( [sg]et)?$`)
	codeSpan = regexp.MustCompile("`[^`]+`")
	comment  = regexp.MustCompile(`(?:^|\s)#.*`)
)

// line is code from a page. Its number counts from 1.
type line struct {
	number int
	code   string
}

// commands counts the mlior commands in a line.
func (l line) commands() int {
	return len(mention.FindAllString(comment.ReplaceAllString(l.code, ""), -1))
}

// page is the code that a Markdown file shows.
type page struct {
	shell []line // of every sh block, which a reader can paste as it is
	// examples are written for a cluster: the commands of each text block, and each in a sentence.
	examples [][]line
	shown    map[int]int // how many mlior commands each line shows, in code of any kind
}

func parsePage(text string) page {
	p := page{shown: map[int]int{}}
	var prose strings.Builder
	var block []line
	language, inBlock := "", false
	for i, code := range strings.Split(text, "\n") {
		switch name, isFence := strings.CutPrefix(strings.TrimSpace(code), "```"); {
		case isFence && inBlock:
			p.addBlock(language, block)
			inBlock = false
		case isFence:
			language, block, inBlock = name, nil, true
		case inBlock:
			block = append(block, line{i + 1, code})
		default:
			prose.WriteString(code)
		}
		prose.WriteByte('\n')
	}
	p.addSpans(prose.String())
	return p
}

func (p *page) addBlock(language string, block []line) {
	var example []line
	isScript := len(block) > 0 && block[0].code == "#!/bin/bash"
	for _, l := range joinContinued(block) {
		p.shown[l.number] += l.commands()
		if language == "sh" {
			p.shell = append(p.shell, l)
		} else if isScript {
			example = append(example, l)
		} else if match := commandLine.FindStringSubmatch(l.code); language == "text" && match != nil && l.commands() > 0 {
			example = append(example, line{l.number, match[1]})
		}
	}
	if example != nil {
		p.examples = append(p.examples, example)
	}
}

func joinContinued(block []line) (joined []line) {
	for _, l := range block {
		if last := len(joined) - 1; last >= 0 && strings.HasSuffix(joined[last].code, `\`) {
			joined[last].code = strings.TrimSuffix(joined[last].code, `\`) + l.code
		} else {
			joined = append(joined, l)
		}
	}
	return joined
}

func (p *page) addSpans(prose string) {
	for _, span := range codeSpan.FindAllStringIndex(prose, -1) {
		l := line{1 + strings.Count(prose[:span[0]], "\n"), strings.ReplaceAll(prose[span[0]+1:span[1]-1], "\n", " ")}
		p.shown[l.number] += l.commands()
		match := commandLine.FindStringSubmatch(l.code)
		if match == nil || l.commands() == 0 {
			continue
		}
		if l.code = match[1]; nameOnly.MatchString(l.code) {
			l.code = strings.Replace(l.code, "mlior", "mlior help", 1)
		}
		p.examples = append(p.examples, []line{l})
	}
}

func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Helper()
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	for _, path := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, path, string(text))
		})
	}
}

func TestACommandThatDoesNotRunIsNoticed(t *testing.T) {
	t.Parallel()
	p := parsePage(strings.ReplaceAll(`Try 'mlior run --list', or 'nice mlior doctor'.
'''console
mlior doctor
'''
'''text
$ mlior help \
    report
mlior: a message
numactl -N 0 mlior -w
'''
'''sh
mlior help nothing && mlior help   # mlior help
mlior --version
'''`, "'", "`"))
	if diff := cmp.Diff([]int{1, 3, 9, 12}, p.run(t)); diff != "" {
		t.Error(diff)
	}
}
