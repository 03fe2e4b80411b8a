//! Pieces of messages.

/// "did you mean" the candidate that is a slip of the fingers away, if there is one.
pub(crate) fn suggestion<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let reach = if wrong.len() > 64 { 0 } else { wrong.chars().count() / 3 };
    let distance = |candidate: &str| match candidate {
        _ if candidate.eq_ignore_ascii_case(wrong) => 0,
        _ if candidate.len().abs_diff(wrong.len()) > reach || reach == 0 => usize::MAX,
        _ => strsim::osa_distance(wrong, candidate),
    };
    let (distance, nearest) =
        candidates.into_iter().filter(|&name| name != wrong).map(|name| (distance(name), name)).min()?;
    (distance <= reach).then(|| format!("did you mean `{nearest}`?"))
}

/// As [`suggestion`], among built-ins. Other libraries' functions are often a letter away from ours, as `erfi`, `pinvh`
/// and `sind` are, and taking one for the other gives a wrong answer. Such families differ at an end of the name or in
/// a digit, so only other slips are mended.
pub(crate) fn builtin_suggestion<'a>(wrong: &str, builtins: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const OTHER_FUNCTIONS: [&str; 6] = ["bitwise_or", "dgamma", "exp1", "info", "nbdtri", "short"];
    if wrong.len() > 64 || OTHER_FUNCTIONS.contains(&wrong) {
        return None;
    }
    let meant = builtins.into_iter().filter(|&name| name != wrong && is_misspelling(wrong, name));
    let nearest =
        meant.min_by_key(|name| (strsim::osa_distance(&wrong.replace('_', ""), &name.replace('_', "")), *name))?;
    Some(format!("did you mean `{nearest}`?"))
}

fn is_misspelling(wrong: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().chars().filter(|&c| c != '_').collect::<Vec<char>>();
    let digits = |text: &[char]| text.iter().copied().filter(char::is_ascii_digit).collect::<Vec<char>>();
    let undoubled = |text: &[char]| text.chunk_by(|a, b| a == b).map(|run| run[0]).collect::<Vec<char>>();
    let (wrong, name) = (plain(wrong), plain(name));
    if digits(&wrong) != digits(&name) {
        return false;
    }
    if undoubled(&wrong) == undoubled(&name) {
        return true;
    }
    let (starts_alike, ends_alike) = (wrong.first() == name.first(), wrong.last() == name.last());
    let is_swap = |at: usize| {
        let mut swapped = wrong.clone();
        swapped.swap(at - 1, at);
        swapped == name
    };
    let is_swapped = (1..wrong.len()).any(is_swap) && (starts_alike || wrong.len() > 3);
    let is_one_off = strsim::generic_levenshtein(&wrong, &name) == 1;
    let is_inside = starts_alike && ends_alike && name.len() >= 5;
    let is_cut_short = name.starts_with(&wrong) && (wrong.len() >= 5 || name.ends_with(&['s']) && wrong.len() == 4);
    is_swapped || is_one_off && (is_inside || is_cut_short)
}

/// `1 axis`, `2 axes`.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The first few, with commas between.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 12;
    let mut texts: Vec<String> = items.into_iter().take(MOST + 1).map(|item| item.to_string()).collect();
    if let Some(last) = texts.get_mut(MOST) {
        *last = "…".into();
    }
    texts.join(", ")
}
