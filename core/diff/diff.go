// Package diff describes what commits change, and what in that a person should look at first.
package diff

// Change is the difference between two commits.
type Change struct {
	FileCount int `json:"fileCount"`
	Added     int `json:"added"`
	Deleted   int `json:"deleted"`
	// Files are the first 1,000.
	Files []File `json:"files"`
}

// File is one file of a [Change].
type File struct {
	Path string `json:"path"`
	// OldPath is set if it was renamed.
	OldPath string `json:"oldPath,omitempty"`
	Status  Status `json:"status"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
	// Diff has its hunks, if they were asked for, and DiffCut is set if that is not all of them.
	Diff    string `json:"diff,omitempty"`
	DiffCut bool   `json:"diffCut,omitempty"`
}

// Status is what became of a file.
type Status string

// The statuses.
const (
	Added    Status = "added"
	Deleted  Status = "deleted"
	Modified Status = "modified"
	Renamed  Status = "renamed"
)

// Risk is a reason to read a change with care.
type Risk struct {
	Kind RiskKind `json:"kind"`
	// Details name the first 20 files or tests, and then count the rest.
	Details []string `json:"details,omitempty"`
}

// RiskKind is the type of a [Risk]. Later versions may add some.
type RiskKind string

// The kinds, the gravest first.
const (
	RiskTestsDeleted RiskKind = "tests-deleted"
	RiskTestsSkipped RiskKind = "tests-skipped"
	RiskCIChanged    RiskKind = "ci-changed"
	// RiskConflictResolved means that an agent has resolved a conflict on the way.
	RiskConflictResolved RiskKind = "conflict-resolved"
	RiskLockFileChanged  RiskKind = "lock-file-changed"
	// RiskLeftovers means that the agent left changes which are in no commit.
	RiskLeftovers RiskKind = "leftovers"
)
