//! The selector lever of an automatic or dual-clutch gearbox.

/// A position of an automatic's lever.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lever {
    /// The gearbox's output is locked.
    Park,
    /// The vehicle drives backwards.
    Reverse,
    /// The vehicle rolls freely.
    #[default]
    Neutral,
    /// The gearbox shifts by itself.
    Drive,
    /// The gearbox shifts by itself, later than in [`Self::Drive`].
    Sport,
    /// The gearbox keeps to the first two gears.
    Second,
    /// The gearbox keeps to first gear.
    First,
    /// The gearbox holds its gear.
    Manual,
}

impl Lever {
    /// Each position with its letter, in the order of the gear numbers that select them, from -1
    /// (`vehicle/controller/vehicleController/shiftLogic/automaticGearbox.lua`).
    const LETTERS: [(Self, char); 8] = [
        (Self::Reverse, 'R'),
        (Self::Neutral, 'N'),
        (Self::Park, 'P'),
        (Self::Drive, 'D'),
        (Self::Sport, 'S'),
        (Self::Second, '2'),
        (Self::First, '1'),
        (Self::Manual, 'M'),
    ];

    /// The position's letter on the dashboard.
    pub fn letter(self) -> char {
        Self::LETTERS
            .iter()
            .find(|(lever, _)| *lever == self)
            .map_or('N', |(_, letter)| *letter)
    }

    pub(crate) fn from_letter(letter: char) -> Option<Self> {
        Self::LETTERS
            .iter()
            .find(|(_, other)| *other == letter)
            .map(|(lever, _)| *lever)
    }

    /// The position that a gear number selects, or neutral if the gearbox lacks that position.
    pub(crate) fn from_gear_number(number: i64, letters: &str) -> Self {
        for (selector, (lever, letter)) in (-1..).zip(Self::LETTERS) {
            if selector == number && letters.contains(letter) {
                return lever;
            }
        }
        Self::Neutral
    }
}
