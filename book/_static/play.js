// The controls of book/play.md. That page computes every state beforehand, and stores the states
// as JSON beside each set of controls. This script only chooses which state to show.
"use strict";

// The page's text promises a round of ten tracks.
const TRACKS_PER_ROUND = 10;

// The reader's progress is kept while the tab is open, so that it survives following a link and
// coming back. If the browser forbids storage, the controls still work but forget their state.
function storageFor(name) {
  try {
    return {
      saved: JSON.parse(sessionStorage.getItem(name)),
      save: (state) => sessionStorage.setItem(name, JSON.stringify(state)),
    };
  } catch {
    return { saved: null, save: () => {} };
  }
}

// `states` has a text and an optional picture for each setting of the sliders. They are listed
// with the last slider changing fastest.
function startSliders(box, states, storage) {
  const sliders = [...box.querySelectorAll("input")];
  for (const [index, slider] of sliders.entries()) {
    slider.value = storage.saved?.[index] ?? slider.value;
  }

  function show() {
    let stateIndex = 0;
    for (const slider of sliders) {
      const labels = JSON.parse(slider.dataset.names);
      stateIndex = stateIndex * labels.length + slider.valueAsNumber;
      slider.setAttribute("aria-valuetext", labels[slider.value]);
      slider.parentNode.querySelector("b").textContent = labels[slider.value];
    }
    const [text, picture] = states[stateIndex];
    box.querySelector("[role=status]").textContent = text;
    if (picture) box.querySelector("img").src = picture;
    storage.save(sliders.map((slider) => slider.value));
  }

  box.addEventListener("input", show);
  show();
}

function describeResult(readerScore, classifierScore) {
  let outcome = "A draw";
  if (readerScore > classifierScore) outcome = "You win";
  if (readerScore < classifierScore) outcome = "The classifier wins";
  return `${outcome}: ${readerScore} to ${classifierScore}.`;
}

// Each card has a track's `image`, its true model as `truth`, the classifier's answer as `rival`,
// and the `words` that are shown after a guess.
function startGame(box, cards, storage) {
  const score = box.querySelector(".score");
  const image = box.querySelector("img");
  const status = box.querySelector("[role=status]");
  const nextButton = box.querySelector(".action");
  const choices = [...box.querySelectorAll(".choices button")];

  // `unseen` and `dealt` hold positions in `cards`. `dealt` and `guesses` cover the current round.
  const game = storage.saved ?? { unseen: [], dealt: [], guesses: [] };

  function deal() {
    if (game.dealt.length === TRACKS_PER_ROUND) {
      game.dealt = [];
      game.guesses = [];
    }
    if (game.unseen.length === 0) game.unseen = [...cards.keys()];
    const position = Math.floor(Math.random() * game.unseen.length);
    const [cardIndex] = game.unseen.splice(position, 1);
    game.dealt.push(cardIndex);
  }

  function countRightAnswers() {
    let readerScore = 0;
    let classifierScore = 0;
    for (const [turn, guess] of game.guesses.entries()) {
      const card = cards[game.dealt[turn]];
      if (guess === card.truth) readerScore++;
      if (card.rival === card.truth) classifierScore++;
    }
    return { readerScore, classifierScore };
  }

  function markChoices(card, guess) {
    for (const choice of choices) {
      const model = choice.textContent;
      choice.disabled = guess !== undefined;
      choice.classList.toggle("right", choice.disabled && model === card.truth);
      choice.classList.toggle("wrong", model === guess && model !== card.truth);
    }
  }

  function show() {
    const card = cards[game.dealt.at(-1)];
    const guess = game.guesses[game.dealt.length - 1]; // It is undefined until the reader guesses.
    const isRoundOver = game.guesses.length === TRACKS_PER_ROUND;
    const { readerScore, classifierScore } = countRightAnswers();

    image.src = card.image;
    score.textContent =
      `Track ${game.dealt.length} of ${TRACKS_PER_ROUND}. ` +
      `You ${readerScore}, the classifier ${classifierScore}.`;
    if (guess === undefined) {
      status.textContent = "Which model made this track?";
    } else {
      const sentences = [guess === card.truth ? "Right." : "No.", card.words];
      if (isRoundOver) sentences.push(describeResult(readerScore, classifierScore));
      status.textContent = sentences.join(" ");
    }
    markChoices(card, guess);
    nextButton.hidden = guess === undefined;
    nextButton.textContent = isRoundOver ? "Play again" : "Next track";
    storage.save(game);
  }

  for (const choice of choices) {
    choice.addEventListener("click", () => {
      game.guesses.push(choice.textContent);
      show();
      nextButton.focus({ preventScroll: true });
    });
  }
  nextButton.addEventListener("click", () => {
    deal();
    show();
    choices[0].focus({ preventScroll: true });
  });

  if (game.dealt.length === 0) deal();
  show();
}

addEventListener("DOMContentLoaded", () => {
  for (const [index, box] of document.querySelectorAll(".playground").entries()) {
    const data = JSON.parse(box.querySelector("script").textContent);
    const storage = storageFor(`playground ${index}`);
    if (box.matches(".game")) {
      startGame(box, data, storage);
    } else {
      startSliders(box, data, storage);
    }
  }
});
