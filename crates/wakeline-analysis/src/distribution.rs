//! How scores are spread over many sessions.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::Name;

use crate::tally::Tally;

const BANDS: usize = 10;

/// The sessions of one day, team, agent and band.
#[derive(Clone, Debug)]
pub struct ScoreCell {
    pub day: i64,
    pub team: Option<Name>,
    pub agent: Option<Name>,
    /// `None` for those with no score.
    pub band: Option<u8>,
    pub sessions: u64,
    /// The sum of their scores, in tenths of a point.
    pub tenths: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Distribution {
    pub scored: u64,
    /// Sessions that had nothing to be compared with.
    pub unscored: u64,
    pub mean: Option<f64>,
    /// How many scored below 10, below 20, and so on. The last includes 100.
    pub bands: [u64; BANDS],
}

impl ScoreCell {
    pub fn of(Tally { place, score_tenths, .. }: &Tally) -> Self {
        let tenths = score_tenths.map(i64::unsigned_abs);
        Self {
            day: place.day,
            team: place.team.clone(),
            agent: place.agent.clone(),
            band: tenths.map(|tenths| (tenths / 100).min(BANDS as u64 - 1) as u8),
            sessions: 1,
            tenths: tenths.unwrap_or(0),
        }
    }
}

impl Distribution {
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a ScoreCell>) -> Self {
        let (mut all, mut tenths) = (Self::default(), 0);
        for cell in cells {
            let band = cell.band.and_then(|band| all.bands.get_mut(usize::from(band)));
            *band.unwrap_or(&mut all.unscored) += cell.sessions;
            tenths += cell.tenths;
        }
        let scored = all.bands.iter().sum();
        Self { scored, mean: (scored > 0).then(|| (tenths as f64 / scored as f64).round() / 10.0), ..all }
    }
}
