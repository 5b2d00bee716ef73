"""Formats explanations as HTML table rows, for stream stories and text queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate, pairwise

from nedviewer.detectors.explanation import Contribution, Explanation, Match
from nedviewer.diagnostics.story_explanation import round_to_thousandths
from nedviewer.gui.explanation.rich_text import (
    format_chip,
    format_expand_link,
    format_muted,
    format_story_link,
    format_strong,
)
from nedviewer.gui.model.formatting import format_novelty
from nedviewer.gui.widgets.theme import get_theme
from nedviewer.stream.stream import Stories

type HtmlRow = tuple[str, str]  # caption and body
_MAX_COLLAPSED_TERMS = 6
_MAX_EXPANDED_TERMS = 300
_MAX_COLLAPSED_MATCHES = 3
_MAX_TERMS_PER_MATCH = 3
_MAX_HEADLINE_LENGTH = 70


@dataclass(frozen=True)
class ExplanationFormatter:
    """Builds rows that link to `stories`. Lists are truncated unless their key is in `expanded_keys`."""

    stories: Stories
    expanded_keys: set[str]

    def format_similarity(self, match: Match | None) -> list[HtmlRow]:
        """Return rows for the evidence and shared terms of `match`. Each row's amounts sum to its caption's value."""
        if match is None:
            return [(format_muted("Shared terms"), "No earlier story has anything in common with it.")]
        total, rows = round(1000 * match.similarity), []
        caption = "Similarity"
        if any(contribution.amount for contribution in match.evidence):
            amounts = round_to_thousandths(match.evidence, total)
            positive_colour, negative_colour = get_theme().colours.selection, get_theme().colours.danger_wash
            chips = (
                format_chip(
                    contribution.label,
                    f"{amount / 1000:+.3f}".replace("-", "−"),
                    negative_colour if amount < 0 else positive_colour,
                )
                for contribution, amount in zip(match.evidence, amounts, strict=True)
            )
            rows.append((_format_caption(caption, total), " ".join(chips)))
            term_total = sum(term.amount for term in match.terms)
            index = min(range(len(amounts)), key=lambda index: abs(match.evidence[index].amount - term_total))
            caption, total = match.evidence[index].label, amounts[index]
        amounts = round_to_thousandths(match.terms, total)
        limit = self._get_term_limit("shared")
        parts = [
            format_chip(term.label, f"{amount / 1000:.3f}", get_theme().colours.highlight, term.term)
            for term, amount in zip(match.terms[:limit], amounts, strict=False)
        ]
        if hidden_amounts := amounts[limit:]:
            parts += [
                format_expand_link("shared", f"{len(hidden_amounts):,}\xa0more")
                + format_muted(f"\xa0{sum(hidden_amounts) / 1000:.3f}")
            ]
        return [*rows, (_format_caption(caption, total), " ".join(parts) or "They share no term.")]

    def format_nearest_story(self, match: Match) -> list[HtmlRow]:
        """Return a row that links to the story of `match`."""
        return [(format_muted("Most like"), self._format_headline(match.story_index))]

    def format_distinct_terms(
        self, story_terms: Sequence[Contribution], compared_terms: Sequence[Contribution]
    ) -> list[HtmlRow]:
        """Return a row each for `story_terms` and `compared_terms`, which occur in only one of the two stories."""
        return [
            (format_muted("Only here"), self._format_terms("here", story_terms)),
            (format_muted("Only there"), self._format_terms("there", compared_terms)),
        ]

    def format_unseen_terms(self, explanation: Explanation) -> list[HtmlRow]:
        """Return a row for the terms of `explanation` that occur in no earlier story."""
        unseen_fraction = sum(term.amount for term in explanation.unseen_terms)
        return [
            (
                f"{format_muted('Never seen')} {format_strong(f'{unseen_fraction:.0%}')}",
                self._format_terms("unseen", explanation.unseen_terms),
            )
        ]

    def format_score(self, explanation: Explanation) -> list[HtmlRow]:
        """Return rows for the novelty of `explanation` and the influence of each earlier story."""
        rows = [
            (
                f"{format_muted('Novelty')} {format_strong(format_novelty(explanation.novelty))}",
                escape(explanation.summary),
            )
        ]
        limit = None if "sources" in self.expanded_keys else _MAX_COLLAPSED_MATCHES
        for match, influence in zip(explanation.matches[:limit], explanation.influence, strict=False):
            terms = ", ".join(term.label for term in match.terms[:_MAX_TERMS_PER_MATCH])
            rows.append(
                (
                    format_muted(f"{influence:.1%} from"),
                    f"{self._format_headline(match.story_index)} {format_muted(terms)}",
                )
            )
        remaining_influence, hidden_count = (
            1 - sum(explanation.influence[:limit]),
            len(explanation.matches) + 1 - len(rows),
        )
        if hidden_count or (explanation.matches and remaining_influence >= 0.0005):
            expand_link = format_expand_link("sources", f"show {hidden_count} more") if hidden_count else ""
            rows.append(
                (
                    format_muted(f"{max(remaining_influence, 0):.1%} from"),
                    f"{format_muted('all other stories')} {expand_link}",
                )
            )
        if explanation.log_odds:
            # Rounding the partial sums makes the displayed addends sum to the displayed total.
            totals = [0.0, *(round(total, 2) for total in accumulate(part.amount for part in explanation.log_odds))]
            parts = (
                f"{escape(part.label)}\xa0{_format_signed(after - before)}"
                for part, (before, after) in zip(explanation.log_odds, pairwise(totals), strict=True)
            )
            rows.append((f"{format_muted('Log odds')} {format_strong(_format_signed(totals[-1]))}", ", ".join(parts)))
        return rows + [(format_muted(item.label), escape(item.description)) for item in explanation.estimates]

    def _get_term_limit(self, key: str) -> int:
        return _MAX_EXPANDED_TERMS if key in self.expanded_keys else _MAX_COLLAPSED_TERMS

    def _format_terms(self, key: str, terms: Sequence[Contribution]) -> str:
        limit = self._get_term_limit(key)
        parts = [format_chip(term.label, "", get_theme().colours.pressed, term.term) for term in terms[:limit]]
        if len(terms) > limit:
            parts.append(format_expand_link(key, f"{len(terms) - limit:,}\xa0more"))
        return " ".join(parts) or format_muted("None")

    def _format_headline(self, story_index: int) -> str:
        headline = self.stories.get_headline(story_index)
        return format_story_link(
            story_index, headline[:_MAX_HEADLINE_LENGTH] + "…" * (len(headline) > _MAX_HEADLINE_LENGTH)
        )


def _format_caption(label: str, total: int) -> str:
    return f"{format_muted(label)} {format_strong(f'{total / 1000:.3f}')}"


def _format_signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")
