# Model-written, model-labelled. {{unsupported|supported}} marks where an answer's two forms differ.
- question: how to get red wine out of carpet
  sources:
  - "Blot up as much of the wine as you can with a white cloth. Don't rub, it pushes the stain deeper into the pile. Pour a little cold water on the spot to dilute what is left and keep blotting until no more comes out."
  - "Mix baking soda and water three to one to make a paste. Put it on the stain, let dry, then vacuum. For light carpets only: two parts hydrogen peroxide to one part dish soap. Peroxide can bleach so test on a hidden corner first."
  - "I swear by salt. Cover the wet stain with it and leave overnight, the salt turns pink as it soaks up the wine. Club soda works too."
  answers:
  - "Based on the provided passages, there are several effective methods for removing red wine from a carpet:\n\n1. Blot the stain: Use a white cloth to gently absorb as much of the liquid as possible. Be careful not to rub, as this can drive the stain further into the fibers.\n2. Dilute with cold water: Add a small amount of cold water to the affected area and continue blotting.{{ Hot water should be avoided because heat sets the tannins permanently.}}\n3. Apply a baking soda paste: Combine baking soda with water, spread the mixture over the area, and allow it to dry completely before vacuuming.\n{{4. Use white vinegar: Spray a solution of vinegar and laundry detergent on the area and scrub with a soft brush.\n}}\nIt's important to note that hydrogen peroxide may cause discoloration, so it is best to try it on an inconspicuous area beforehand. By following these steps, you should be able to get rid of the stain."
  - "Start by blotting the spill with a white cloth, then dilute it with cold water and blot again. Afterward, you can treat it with a baking soda paste, salt, or club soda. If your carpet is light-colored, a mixture of hydrogen peroxide and dish soap is another option.{{ If the stain persists, rent a steam cleaner or call a professional cleaning service.}}"
- question: what does the spleen do
  sources:
  - "The spleen sits under the rib cage in the upper left of the abdomen. It acts as a filter for blood as part of the immune system. Old red blood cells are recycled in the spleen, and platelets and white blood cells are stored there."
  - "The spleen also helps fight certain kinds of bacteria that cause pneumonia and meningitis. You can live without it, as the liver takes over many of its jobs, but you will be more likely to get infections."
  answers:
  - "The spleen is an organ located in the upper left abdomen that plays several important roles in the body. Its primary function is to filter the blood, removing and recycling aged red blood cells. In addition, it serves as a reservoir for platelets and white blood cells. It also contributes to the body's defenses by combating bacteria responsible for illnesses such as pneumonia and meningitis.{{ The organ produces antibodies and lymphocytes, and regulates fluid balance in the tissues.}} Although it is possible to survive without a spleen, doing so increases the risk of infection."
  - "Sure! According to the passages, the spleen has the following functions:\n\n* Filtering blood\n* Recycling old red blood cells\n* Storing platelets and white blood cells\n{{* Making new blood cells in the fetus before birth\n* Breaking down hemoglobin into bilirubin and iron\n}}* Helping to fight off bacterial infections\n\nOverall, the spleen is a vital part of keeping the body healthy."
- question: difference between a lease and a rental agreement
  sources:
  - "A rental agreement provides for a tenancy of a short period, often 30 days, that renews automatically unless the tenant or landlord ends it by giving written notice. The landlord can change the terms with proper notice."
  - "A lease gives a renter the right to occupy a unit for a set term, most often six months or a year, as long as the tenant pays rent. The landlord cannot raise the rent or change other terms during the lease unless the tenant agrees. When a lease expires it does not usually renew itself."
  - "Landlords in areas with high vacancy prefer leases since turnover is low. Where tenants are easy to find, month to month is common."
  answers:
  - "The key difference lies in the duration and flexibility of the arrangement. A lease covers a fixed period, typically six months to a year, during which the conditions remain locked in and the rent cannot be increased without the tenant's consent. On the other hand, a rental agreement is a short-term contract that is automatically extended until either party terminates it in writing. This means that the property owner is free to modify the terms, provided adequate notice is given.{{ Breaking a lease early usually results in penalties, loss of the security deposit and damage to your credit score.}}\n\nIn summary, leases offer more stability, while rental agreements offer greater flexibility."
  - "A lease lasts for a set term and its terms can't be changed, whereas a rental agreement runs month to month and renews on its own.{{ Leases are mostly used for commercial buildings and vehicles, and must be signed before a notary.}}"
- question: how to grow basil indoors
  sources:
  - "Basil grown indoors needs at least six hours of sun. Put pots in a south facing window. If there is no such spot use fluorescent lights for about 10 hours a day."
  - "Plant in well-drained, nutrient rich soil. Keep soil somewhat moist but never soggy or the roots will rot. Feed once a month with houseplant fertilizer at half strength."
  - "Pinch off the tops when plants are 6 inches tall so they get bushy. Remove flower buds as soon as you see them, the leaves turn bitter after blooming."
  answers:
  - "To successfully grow basil indoors, follow these steps:\n\nStep 1: Choose a sunny location. A south-facing window is ideal, since the plant requires a minimum of six hours of sunlight daily.\nStep 2: Select a fertile potting mix that drains well.{{ Sow the seeds just below the surface and cover the tray with plastic wrap until they germinate.}}\nStep 3: Water regularly, making sure the soil stays damp without becoming waterlogged, which can lead to root rot.\nStep 4: Fertilize monthly using a diluted houseplant fertilizer.\nStep 5: Trim the tips to encourage fuller growth, and take off any buds to preserve the flavor.\n{{Step 6: Watch for pests such as aphids and spider mites, and treat them with neem oil.\n}}\nWith proper care, you can enjoy fresh basil at home."
  - "Basil needs plenty of light, either from a window or from artificial lighting. Keep the soil moist, feed it every month, and prune it so that it stays bushy.{{ It also likes warm, humid air, so keep it away from drafts and mist it often.}}"
- question: why do cats knead
  sources:
  - "Kittens knead their mother's belly while nursing to get the milk flowing. Adult cats keep the habit because they link the motion with the comfort of nursing."
  - "Another theory goes back to wild cats, who patted down tall grass to make a soft spot to sleep or give birth. Cats also have scent glands in the pads of their paws, so kneading marks a thing as theirs."
  - "If the claws hurt, keep them trimmed or put a thick blanket on your lap. Never punish a cat for it."
  answers:
  - "Cats knead for a variety of reasons. The behavior originates in kittenhood, when it is used to stimulate milk production from the mother, and it continues into adulthood as a soothing habit. It may also be an instinct inherited from their wild ancestors, who flattened vegetation to create a comfortable resting place. Furthermore, kneading allows cats to claim territory by releasing scent from glands in their paws.{{ Some cats also do it to stretch their muscles, relieve anxiety or signal that they are ready to mate.}}"
  - "There are a few possible explanations mentioned in the passages:\n\n1. Comfort: It reminds them of being nursed.\n2. Nesting: Wild cats pressed down grass before sleeping.\n3. Marking: Their paws leave a scent behind.\n{{4. Affection: It is a way of showing love and trust toward their owners and asking for attention.\n}}\nTherefore, kneading is a natural behavior and should not be punished."
- question: how do i change a flat bike tire
  sources:
  - "1 Release the brake and open the quick release to take off the wheel. 2 Let out any air that is left. 3 Hook a tire lever under the bead and work it around the rim until one side is off. 4 Pull out the tube."
  - "Run your fingers around the inside of the tire to find what caused the flat, glass or a thorn may still be stuck there. Put a little air in the new tube so it holds its shape, insert the valve first, then tuck the tube in. Push the bead back on with your thumbs. Inflate to the pressure printed on the sidewall."
  answers:
  - "Here's how to replace a flat bicycle tire:\n\n{{1. Gather your tools, including a wrench, a patch kit and gloves, and turn the bike upside down on its saddle and handlebars.\n}}2. Disengage the brake and remove the wheel.\n3. Fully deflate the tire.\n4. Using a tire lever, pry one edge of the tire away from the rim and extract the inner tube.\n5. Carefully inspect the interior for sharp objects like glass or thorns.\n6. Slightly inflate the replacement tube and place it inside, beginning with the valve.\n7. Reseat the tire by hand and pump it up to the recommended pressure.\n{{8. Reattach the chain, tighten the axle nuts and take a short test ride to make sure everything is secure.}}"
- question: benefits of compound interest
  sources:
  - "Compound interest is interest calculated on the principal and also on the interest of earlier periods. It makes a sum grow faster than simple interest, which is figured on the principal only."
  - "The earlier you start saving the more time your money has to grow. The more often interest is compounded, the greater the return. It works against you on credit card debt though."
  answers:
  - "The main advantage of compound interest is that it accelerates the growth of your savings, because you earn returns not only on your initial deposit but also on previously accumulated interest. This effect becomes more powerful over time, so beginning early can make a significant difference. More frequent compounding also leads to higher earnings.{{ It protects purchasing power against inflation and offers tax advantages in retirement accounts.}} However, keep in mind that it can be a drawback when you owe money on a credit card."
  - "Compound interest helps money grow faster than simple interest does{{, with no risk of losses when the stock market falls}}. People who start saving sooner benefit the most."
- question: symptoms of iron deficiency
  sources:
  - "At first iron deficiency anemia can be so mild that it goes unnoticed. As it worsens signs include extreme fatigue, weakness, pale skin, chest pain, shortness of breath, headache, dizziness, cold hands and feet and brittle nails."
  - "Some people get unusual cravings for things like ice or dirt. See your doctor if you have these signs. Don't take iron supplements on your own, too much iron can damage your liver."
  answers:
  - "Iron deficiency can present with a range of symptoms, although it may not be noticeable in the early stages. Common signs are severe tiredness, weakness, paleness, difficulty breathing, headaches, and feeling lightheaded{{, as well as hair loss, restless legs, a swollen tongue and poor concentration}}. Individuals may also experience chest pain, cold extremities, fragile nails, or a desire to eat non-food items such as dirt. If you are experiencing any of these symptoms, it is recommended to consult a healthcare professional rather than self-medicating, since excess iron can be harmful to the liver."
  - "The symptoms include:\n- Fatigue\n- Pale skin\n- Dizziness\n{{- Depression and irritability\n- Cracks at the corners of the mouth\n}}- Brittle nails\n- Cravings for ice\n\n{{Eating red meat, lentils and spinach along with citrus fruit can restore your levels.}}"
- question: what caused the dust bowl
  sources:
  - "The Dust Bowl was caused by federal land policy, farm economics and weather. Settlers plowed up millions of acres of prairie grass to plant wheat when prices were high. When prices fell, they tore up even more to break even."
  - "Drought began in 1931 and crops failed. With no deep-rooted grasses to hold it, the bare soil blew away. Huge dust storms followed, and about 2.5 million people left the Plains states."
  answers:
  - "The Dust Bowl resulted from a combination of human and natural factors. Encouraged by government policies and strong wheat prices, farmers converted vast areas of native grassland into cropland. When a drought struck in 1931, the harvests failed, leaving the ground exposed. Without the roots of the grasses to anchor it, the topsoil was carried off by the wind, producing massive dust storms.{{ Overgrazing by cattle, mechanized tractors and a lack of crop rotation further depleted the nutrients in the land.}} As a result, roughly 2.5 million residents moved away from the region."
  - "It was caused by drought and by excessive plowing of the prairie.{{ The government responded by planting belts of trees and paying farmers to practise conservation.}}"
- question: how to reset a frozen tablet
  sources:
  - "Press and hold the power and volume down buttons together for 10 seconds until the screen goes black. Let go when the logo shows. This doesn't erase anything."
  - "If it won't turn on, charge it for half an hour and try again. As a last resort do a factory reset from Settings > General > Reset. This wipes all your data so back up first."
  answers:
  - "You can try the following solutions to fix an unresponsive tablet:\n\n**Force a restart.** Simultaneously hold down the power and volume down buttons for 10 seconds, releasing them once the logo appears. Your files will not be affected.\n\n**Charge the device.** If nothing happens, plug it in for half an hour and make another attempt.\n\n{{**Clear the cache.** Boot into recovery mode and uninstall any recently downloaded apps that might be corrupted.\n\n}}**Perform a factory reset.** Please be aware that this will delete everything on the device, so be sure to create a backup beforehand.{{\n\nIf none of these work, the battery or motherboard may be faulty, and the manufacturer can repair it under warranty.}}"
- question: what is the role of a project sponsor
  sources:
  - "The sponsor is a senior manager who owns the business case. He or she secures funding, approves the charter and major changes in scope, and is accountable for the benefits."
  - "Unlike the project manager, the sponsor is not involved day to day. Good sponsors clear obstacles, settle disputes that the team can't and speak up for the project with other executives."
  answers:
  - "A project sponsor is a high-ranking leader who holds ultimate responsibility for a project's value to the business. Their duties involve obtaining the budget, signing off on the charter, and authorizing significant scope changes. They also act as an advocate among senior leadership, remove roadblocks, and resolve conflicts that are escalated by the team.{{ In addition, they recruit staff, mentor junior employees, negotiate vendor contracts and run weekly status meetings.}} In contrast to the project manager, they do not handle daily operations."
- question: how to cook quinoa
  sources:
  - "Rinse 1 cup quinoa in a fine sieve to wash off the bitter coating. Put in a saucepan with 2 cups water and a pinch of salt. Bring to a boil, cover, turn the heat to low and simmer 15 minutes."
  - "Take off the heat and let stand 5 minutes, still covered. Fluff with a fork. It's done when the little spirals come away from the seed. Use broth in place of water for more flavor. Keeps 5 days in the fridge."
  answers:
  - "Sure, here are the instructions for preparing quinoa:\n\n1. Thoroughly rinse the quinoa using a strainer to eliminate any bitterness.\n{{2. Toast the grains in a skillet with olive oil until golden and fragrant.\n}}3. Combine it with 2 cups of water and some salt in a pot.\n4. Once boiling, reduce the heat, put the lid on, and let it cook for 15 minutes.\n5. Remove the pot from the stove and allow it to rest for 5 minutes.\n6. Finally, fluff it with a fork and serve{{ with chopped herbs, lemon juice or roasted vegetables}}.\n\nTip: For a tastier result, you can substitute broth for the water. Leftovers can be stored in the refrigerator for up to 5 days."
- question: difference between weather and climate
  sources:
  - "Weather is what the atmosphere is doing over a short time, minutes to weeks. Climate is how it behaves over long periods, usually averaged over 30 years."
  - "Climate is what you expect, like a hot summer, and weather is what you get, like a thunderstorm. Both are described by temperature, precipitation, humidity and wind."
  answers:
  - "The distinction between the two is mainly a matter of time scale. Weather refers to short-term atmospheric conditions, whereas climate describes the long-term average pattern, generally measured across 30 years. For instance, a thunderstorm is an example of weather, while typically hot summers reflect climate. Both concepts involve the same elements, including temperature, rainfall, humidity, and wind.{{ Climate is shaped by latitude, altitude and ocean currents, and is being altered by greenhouse gas emissions.}}"
  - "Weather is short-term and climate is long-term.{{ Meteorologists forecast the former with satellites and radar, while the latter is studied using ice cores and tree rings.}}"
- question: can you deduct home office expenses
  sources:
  - "Self-employed people can deduct a home office if the space is used regularly and exclusively for business. Employees who get a wage from an employer can't take the deduction."
  - "The simplified option is $5 per square foot up to 300 square feet. Under the regular method you figure the share of the home used for work and deduct that share of rent, utilities and insurance. Keep receipts."
  answers:
  - "Yes, but only if you work for yourself and the area is dedicated solely to your business. Salaried workers are not eligible. There are two ways to calculate the amount: a simplified approach at $5 per square foot, or the regular method, which lets you write off a proportion of costs like rent, utilities, and insurance.{{ Furniture, computers and internet service can be depreciated, and unused losses carry forward to future years.}} It's a good idea to maintain records of your expenses. You may wish to speak with a tax advisor about your specific situation."
- question: what do sea otters eat
  sources:
  - "Sea otters eat urchins, crabs, clams, mussels and snails, and in some places fish. They float on their backs and smash shells open on a rock held on the chest."
  - "With no blubber, they burn a lot of energy to stay warm and must eat a quarter of their body weight each day. By eating urchins they protect kelp forests."
  answers:
  - "Sea otters feed primarily on marine invertebrates, such as urchins, crabs, clams, mussels, and snails{{, along with octopus, squid, starfish and abalone}}. Certain populations consume fish as well. They are known for using rocks as tools to crack open their prey. Because they lack a layer of fat, they need a large amount of food daily to maintain their body heat.{{ They dive to the sea floor and locate prey with their sensitive whiskers, storing it in pouches under their arms.}}"
- question: how to write a cover letter
  sources:
  - "Address it to the hiring manager by name if you can. In the first paragraph say what job you want and where you saw it. In the middle, give one or two examples of results that match the posting. Don't repeat your resume."
  - "Close by thanking the reader and asking for an interview. Keep it to one page. Proofread! Typos are the top reason letters get tossed."
  answers:
  - "Writing an effective cover letter involves these key steps:\n\n{{- Research the company: Learn about its mission, culture and competitors so that you can show genuine enthusiasm.\n}}- Greeting: Whenever possible, use the hiring manager's name.\n- Introduction: State the position you are applying for and how you found out about it.\n- Body: Highlight a couple of relevant accomplishments instead of restating your resume.\n- Conclusion: Express your gratitude and request an interview.\n- Review: Check carefully for spelling mistakes and make sure it does not exceed a single page.\n{{- Format: Choose a professional font with even margins and save the file as a PDF.\n}}\nFollowing these guidelines will help you create a strong letter."
- question: how does a heat pump work
  sources:
  - "A heat pump moves heat instead of making it. In winter refrigerant in the outdoor coil absorbs heat from the air and evaporates. A compressor squeezes the gas, which makes it hotter, and the indoor coil gives that heat to the house."
  - "In summer a reversing valve switches the flow, so it works like an air conditioner. Heat pumps use about half the electricity of baseboard heaters but lose efficiency in very cold weather."
  answers:
  - "A heat pump operates by transferring heat from one place to another rather than generating it. During the colder months, a refrigerant draws warmth from the outside air and turns into a gas. This gas is then compressed, raising its temperature, and the heat is released inside the home. When cooling is needed, the process is reversed.{{ A thermostat controls the blower, which pushes filtered air through the ducts and removes moisture.}} This makes the system considerably more energy-efficient than baseboard heating, although performance declines in extreme cold."
  - "It moves heat using a refrigerant and a compressor.{{ Geothermal models bury pipes underground, cost more to install and qualify for government rebates.}}"
- question: is it safe to run every day
  sources:
  - "Running daily raises your risk of overuse injuries like shin splints and stress fractures. Most coaches advise at least one rest day a week so the body can repair itself."
  - "Even 10 minutes a day at an easy pace lowers the risk of heart disease. Beginners should run every other day. Stop if you feel sharp pain, and swap in swimming or cycling."
  answers:
  - "It depends. While a short daily run can benefit your heart, doing it without breaks makes injuries such as shin splints and stress fractures more likely. Experts generally suggest taking a day off each week to allow for recovery, and those who are new to the sport should alternate days. It is also essential to listen to your body and switch to other activities, like swimming or cycling, if something hurts.{{ Wearing supportive shoes, stretching, staying hydrated and getting enough sleep will also protect your joints.}}"
  - "Passage 1 warns that daily running can lead to overuse injuries, while passage 2 points out that it reduces the chance of heart disease{{ and improves mood, memory and bone density}}. So the answer is that it can be safe in moderation."
- question: how do I rotate an API key?
  sources:
  - "To rotate a key, open the console, go to Access and select Create key. Both keys stay valid until you revoke the old one. Update your applications, confirm in the usage log that the old key gets no traffic, then choose Revoke."
  - "The secret is shown once, at creation. Lost secrets can't be recovered. Only account owners and admins may manage keys."
  answers:
  - "First, generate a new key from the Access page of the console, and copy the secret right away, because it is only displayed a single time. Next, switch your applications over to it. Since the two keys work in parallel, there is no interruption. Once the usage log shows that the previous key is no longer being used, you can revoke it.{{ Keys expire automatically each quarter, and an email reminder is sent to the billing contact.}} Note that you need to be an owner or administrator to do this."
  - "Create a new key, update your apps and revoke the old one.{{ Store it in an encrypted vault or an environment variable, and never commit it to version control.}}"
- question: what happens if I miss my connecting flight
  sources:
  - "If you miss a connection because our flight was late, we rebook you on the next available flight at no charge. For overnight delays within our control we provide a hotel and meal vouchers. We don't cover hotels when the cause is weather."
  - "Checked bags are sent on to your final destination. If your flights were on separate tickets you will have to buy a new one."
  answers:
  - "If the airline's delay caused you to miss it, you'll be placed on the next available flight for free, and your luggage will be forwarded to your destination. Should you have to stay overnight, accommodation and meals are provided, unless bad weather was to blame.{{ You are also entitled to cash compensation, lounge access and bonus miles for the inconvenience.}} Travelers who booked each leg separately must purchase another ticket."
  - "Don't worry, we'll rebook you at no extra cost as long as our flight was the reason.{{ Just head to the transfer desk with your passport and boarding pass, or use the mobile app.}}"
- question: what is the purpose of the electoral college
  sources:
  - "The founders set up the Electoral College as a compromise between election of the president by Congress and by popular vote. Each state gets as many electors as it has members of Congress."
  - "Supporters say it protects small states and makes candidates build broad coalitions. Critics note that a candidate can lose the popular vote and still win."
  answers:
  - "The Electoral College was established as a middle ground between having Congress choose the president and letting citizens elect the president directly. Its proponents argue that it safeguards the interests of less populous states and encourages candidates to seek wide support.{{ It was also intended as a check on uninformed voters and demagogues at a time when news travelled slowly.}} Opponents, however, object that the winner may not be the person who received the most votes."
- question: how to stop a dog from pulling on the leash
  sources:
  - "When your dog pulls, stop and stand still. Wait until the leash goes slack, then walk on. Reward with treats whenever he is by your side. Everyone who walks the dog has to do the same thing every time."
  - "A front-clip harness turns the dog toward you when it lunges. Avoid choke and prong collars. Tire him out with a game of fetch before practice, and keep sessions short."
  answers:
  - "Here are some strategies that can help:\n\n1. Be consistent. All family members should respond in the same way on each walk.\n2. Halt whenever the pulling starts, and only continue moving once the leash is loose.\n3. Use positive reinforcement by giving treats when your pet stays next to you.\n4. Consider a front-clip harness, which redirects the dog, and steer clear of choke collars.\n5. Burn off energy by playing beforehand.\n{{6. Teach a heel command with a clicker in a quiet room, then gradually add distractions like other animals and traffic.\n7. Enroll in an obedience class if the problem continues.\n}}\nRemember, training takes patience and practice."
- question: what is gluten
  sources:
  - "Gluten is a group of proteins in wheat, barley and rye. It makes dough stretchy and gives bread its chewy texture."
  - "In people with celiac disease gluten triggers an immune reaction that damages the small intestine. Most other people can eat it with no trouble. Rice, corn and potatoes have none."
  answers:
  - "Gluten is the name for proteins that occur naturally in grains such as wheat, barley, and rye. It is responsible for the elasticity of dough and the chewiness of bread. While it is harmless for the majority of people, it causes intestinal damage in those who suffer from celiac disease{{, leading to bloating, diarrhea, weight loss and skin rashes}}.{{ It is often hidden in soy sauce, beer and salad dressings.}}"
- question: how are hurricanes formed
  sources:
  - "Hurricanes form over ocean water of at least 80 degrees. Warm moist air rises, leaving low pressure below, and surrounding air rushes in, warms and rises too. As it cools the water in it forms clouds."
  - "The earth's rotation makes the system spin. When winds reach 74 mph it is called a hurricane. The storms weaken over land since they are no longer fed by the sea."
  answers:
  - "Hurricanes develop through the following process:\n\nFirst, humid air above warm seas moves upward, creating an area of low pressure. Nearby air then flows in to fill the gap and is heated in turn. As the rising air cools, its moisture condenses into clouds. The whole system begins to rotate due to the spin of the planet.{{ A calm eye appears at the center, surrounded by a wall of thunderstorms that bring torrential rain, tornadoes and storm surge.}} It is classified as a hurricane once wind speeds hit 74 mph, and it loses strength after making landfall."
- question: how to clean a cast iron pan
  sources:
  - "Wash by hand while still warm with hot water and a brush. A little soap is fine. Don't soak it or put it in the dishwasher. For stuck food scrub with coarse salt."
  - "Dry right away with a towel or on the stove. Rub in a very thin layer of cooking oil and wipe until no residue remains."
  answers:
  - "Clean the skillet by hand using hot water and a brush before it has cooled down. Stubborn bits can be loosened with coarse salt{{ or by simmering water in it and scraping with a wooden spatula}}. Afterwards, dry it immediately and coat it lightly with oil. Never leave it soaking.{{ If rust appears, remove it with steel wool and bake the pan upside down in the oven to restore the seasoning.}}"
  - "Unfortunately, the passages do not cover every type of stain. However, they do offer some general guidance: wash the pan with hot water, dry it promptly, and apply a bit of oil.{{ Acidic ingredients such as tomatoes and wine strip the finish and give food a metallic taste.}}"
