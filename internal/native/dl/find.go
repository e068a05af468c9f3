package dl

import (
	"io/fs"
	"os"
	"path/filepath"
)

// ModuleFolders lists the library folders that "module load" has selected. Cray's modules
// use a variable of their own, which the loader does not read.
func ModuleFolders() []string {
	return append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), filepath.SplitList(os.Getenv("CRAY_LD_LIBRARY_PATH"))...)
}

// Find returns the files that match the patterns, folder by folder. It skips relative
// folders, so that no library comes from the working folder.
func Find(folders, patterns []string) (paths []string) {
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			continue
		}
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(folder), pattern) // Only a malformed pattern fails.
			for _, name := range names {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}
