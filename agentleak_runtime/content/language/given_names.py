"""Given names that are common in many countries, in lower case and without accents."""

GIVEN_NAMES = frozenset(
    """aaron abdul abigail adam adrian adriana agnes ahmad ahmed aisha akira alan albert alberto alejandra
    alejandro alessandra alessandro alex alexander alexandra alexandre alfonso ali alice alicia alison amanda
    amelia amina amir amit amy ana ananya anders andre andrea andreas andres andrew andy angela anita anja
    anke ann anna anne annika anthony antoine anton antonia antonio arjun arthur ashley astrid ayse barbara
    bart beatrice beatriz ben benjamin bernard bernd beth betty bianca bill birgit bjorn bob brandon brenda
    brian brigitte bruce bruno camila camille carl carla carlo carlos carmen carol carolina caroline catherine
    cecilia charles charlie charlotte chen cheryl chiara chinedu chloe chris christian christina christine
    christoph christopher cindy claire clara claudia colin connor craig cristina cynthia daan dan daniel
    daniela danielle dave david deborah deepak denise dennis derek diana diane diego dieter dimitri dirk
    dmitri dominic donald donna doris dorothy douglas dylan eduardo edward eleanor elena elias elisa elisabeth
    elizabeth ella ellen emil emily emma enrique eric erica erik erin esther ethan eva evelyn fabio farah
    fatima federico felipe felix femke fernanda fernando fiona florian frances francesca francesco francis
    francisco francois frank fred gabriel gabriela gareth gary geoffrey georg george gerald gerard giovanni
    giulia giuseppe gloria gordon grace graham greg gregory greta guillaume gustavo hana hanna hannah hans
    harold harry hassan heather heike heinz helen helena helene helga hendrik henri henry hiroshi holly hugo
    hussein ian ibrahim igor ines ingrid irene irina isaac isabel isabella isabelle ivan jack jacob jacqueline
    jacques jakob jamal james jamie jan jane janet jason javier jean jeff jeffrey jennifer jenny jens jeremy
    jeroen jesse jessica jill jim joan joana joanna joanne joao joe johan johann johanna johannes john jonas
    jonathan joost jorge jose josef joseph joshua joyce juan judith judy julia julian julie julien jurgen
    justin karen karim karin karl kate katharina katherine kathleen kathryn katie katrin keith kelly kenji
    kenneth kevin kim kimberly klaus kofi kwame kyle lars laura lauren laurent lawrence layla lea leah leila
    lena leo leon leonardo liam lily linda lisa lorenzo louis louise luc luca lucas lucia lucy luigi luis
    luisa lukas luke maarten madeleine magdalena manuel marc marcel marco marcos marcus margaret maria mariam
    mariana marie marina mario marion mark marta martha martin martina mary mateo mathieu matt matteo matthew
    matthias maya megan mehmet mei melanie melissa mia michael michel michelle miguel mike miriam mohamed
    mohammed monica monika monique muhammad mustafa nadia nancy naomi natalia natalie natasha nathalie nathan
    neha neil ngozi nicholas nick nicola nicolas nicole nikolai nina noah nora olga oliver olivia olivier omar
    oscar owen pablo pamela paola paolo pascal patricia patrick paul paula paulo pedro peter petra philip
    philippe pierre piet pieter piotr pooja priya rachel rafael rahul raj rajesh ralph ramon raquel raul ravi
    raymond rebecca renata ricardo richard rita robert roberto rodrigo roger ronald rosa rose roy russell ruth
    ryan sabine sally sam samantha samir samuel sandra sanjay sanne sara sarah scott sean sebastian sergei
    sergio sharon shirley silvia simon simone siobhan sofia sonia sophia sophie stefan stefano stephanie
    stephen steve steven stuart sunita susan susanne sven sylvie tanya tariq teresa terry theo theresa thierry
    thomas tiago tim timothy tina tobias todd tom tomas tony tracy tyler ursula uwe valentina valerie vanessa
    vera veronica victor victoria vikram vincent vladimir walter wayne wei wendy werner willem william wim
    wolfgang xavier yasmin yuki yusuf yvonne zachary zainab zoe""".split()
)
