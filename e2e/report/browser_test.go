package report_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func browser(t *testing.T) context.Context {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.WSURLReadTimeout(time.Minute)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium has none for root
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

type findings struct {
	Faults  []string `json:"faults"`
	Title   string   `json:"title"`
	First   string   `json:"first"`
	Charts  int      `json:"charts"`
	Foreign int      `json:"foreign"`
}

// inspection runs in the page. A chart's text must lie within it and clear of other text,
// also in a much wider font than it was laid out for.
const inspection = `(() => {
	const faults = [];
	for (const font of ["monospace", "sans-serif"]) for (const svg of document.querySelectorAll("figure svg")) {
		for (const text of svg.querySelectorAll("text")) text.style.fontFamily = font;
		const frame = svg.getBoundingClientRect();
		const texts = [...svg.querySelectorAll("text")].map(text => ({name: text.textContent, box: text.getBoundingClientRect()}));
		if (frame.width < 400 || frame.height < 80 || texts.length < 5) faults.push("an empty chart");
		texts.forEach(({name, box}, i) => {
			if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) faults.push("outside: " + name);
			for (const other of texts.slice(0, i)) {
				const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
				const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
				if (across > 2 && down > 3) faults.push(name + " overlaps " + other.name);
			}
		});
	}
	for (const figure of document.querySelectorAll("figure")) {
		if (!figure.nextElementSibling?.querySelector("table")) faults.push("a chart with no table");
	}
	if (document.documentElement.scrollWidth > window.innerWidth) faults.push("the page is too wide");
	return {
		faults, title: document.querySelector("h1").textContent, first: document.querySelector("h2").textContent,
		charts: document.querySelectorAll("figure svg").length, foreign: document.querySelectorAll("script, img, link, iframe").length,
	};
})()`

func TestReportInABrowser(t *testing.T) {
	t.Parallel()
	ctx, dir := browser(t), t.TempDir()
	const label = `<img src=x.png></svg><script>&amp;"`
	write(t, dir, "a/.keep", nil)
	write(t, dir, "b/.keep", nil)
	for _, ranks := range []string{"1", "2", "4"} {
		measure(t, dir, "a/own"+ranks+".json", "--np", ranks, "-F")
		measure(t, dir, "a/shared"+ranks+".json", "--np", ranks)
		measure(t, dir, "b/own"+ranks+".json", "--np", ranks, "-F", "--evict")
	}
	testenv.Mlior(t, dir, 0, "report", "a", "--label", label, "--html", "report.html")
	testenv.Mlior(t, dir, 0, "compare", "a", "b", "--label", "A", "--label", label, "--html", "comparison.html")

	var mutex sync.Mutex
	var requests []string
	err := chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mutex.Lock()
			defer mutex.Unlock()
			requests = append(requests, filepath.Base(sent.Request.URL))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, title := range map[string]string{"report.html": "Storage report: " + label, "comparison.html": "Storage comparison: A and " + label} {
		opening := chromedp.Do(ctx, chromedp.EmulateViewport(1000, 800), chromedp.Navigate("file://"+filepath.Join(dir, name)))
		seen, looking := chromedp.Run(ctx, chromedp.Evaluate[findings](inspection))
		pdf, printing := chromedp.Run(ctx, chromedp.PrintToPDF())
		if err := errors.Join(opening, looking, printing); err != nil {
			t.Fatal(err)
		}
		if seen.Title != title || seen.First != "Verdict" || seen.Charts < 8 || seen.Foreign > 0 || len(seen.Faults) > 0 {
			t.Errorf("%s: %+v", name, seen)
		}
		if pages := bytes.Count(pdf, []byte("/Type /Page\n")); pages < 2 || pages > seen.Charts+4 {
			t.Errorf("%s prints on %d pages", name, pages)
		}
	}
	mutex.Lock()
	defer mutex.Unlock()
	if slices.Sort(requests); !slices.Equal(requests, []string{"comparison.html", "report.html"}) {
		t.Errorf("the pages asked for %v", requests)
	}
}
